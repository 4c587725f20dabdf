//! Just enough of MLIR's lexer to see brackets and names. Strings and comments hide both.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token<'t> {
    /// A keyword, a number, or a name with its sigil.
    Word(&'t str),
    Mark(char),
}

pub(super) struct Tokens<'t> {
    text: &'t str,
    offset: usize,
}

impl<'t> Tokens<'t> {
    pub(super) fn new(text: &'t str) -> Self {
        Self { text, offset: 0 }
    }

    fn skip_while(&mut self, mut inside: impl FnMut(u8) -> bool) {
        self.offset += self.text.as_bytes()[self.offset..].iter().take_while(|&&byte| inside(byte)).count();
    }

    fn skip(&mut self, byte: u8) -> bool {
        let found = self.text.as_bytes().get(self.offset) == Some(&byte);
        self.offset += usize::from(found);
        found
    }
}

/// Each token, after its offset.
impl<'t> Iterator for Tokens<'t> {
    type Item = (usize, Token<'t>);

    fn next(&mut self) -> Option<Self::Item> {
        let in_word = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'.');
        loop {
            let start = self.offset;
            let first = *self.text.as_bytes().get(start)?;
            self.offset += 1;
            match first {
                b' ' | b'\t' | b'\n' | b'\r' => continue,
                b'-' if self.skip(b'>') => continue,
                b'/' if self.skip(b'/') => {
                    self.skip_while(|byte| !matches!(byte, b'\n' | b'\r'));
                    continue;
                }
                b'"' => {
                    let mut escaped = false;
                    self.skip_while(|byte| {
                        let inside = escaped || !matches!(byte, b'"' | b'\n');
                        escaped = !escaped && byte == b'\\';
                        inside
                    });
                    self.skip(b'"');
                    return Some((start, Token::Mark('"')));
                }
                b'#' | b'!' | b'%' | b'^' => self.skip_while(|byte| in_word(byte) || byte == b'-'),
                _ if first == b'@' || in_word(first) => self.skip_while(in_word),
                _ => {
                    let mark = self.text[start..].chars().next()?;
                    self.offset = start + mark.len_utf8();
                    return Some((start, Token::Mark(mark)));
                }
            }
            return Some((start, Token::Word(&self.text[start..self.offset])));
        }
    }
}
