//! Text on its way into HTML, SVG or a terminal.

use std::fmt::{Display, Formatter, Result, Write};

/// Stays text in the content or a quoted attribute of HTML and SVG.
pub(crate) struct Escaped<T>(pub T);

impl<T: Display> Display for Escaped<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        printable(&self.0.to_string()).chars().try_for_each(|c| match c {
            '&' | '<' | '>' | '"' | '\'' => write!(f, "&#{};", u32::from(c)),
            _ => f.write_char(c),
        })
    }
}

/// Without the characters that a terminal would obey, or that XML forbids.
pub(crate) fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), "\u{fffd}")
}

/// A pale colour for member `index` of a series, as hue and lightness in CSS's units. Neighbours differ clearly.
#[derive(Clone, Copy)]
pub(crate) struct Tint {
    pub hue: u32,
    pub lightness: u32,
}

impl Tint {
    pub fn of_series(index: u32, lightness: u32) -> Self {
        // Steps of the golden angle never repeat.
        Self { hue: (210 + index * 137) % 360, lightness }
    }

    pub fn rgb(self) -> [u8; 3] {
        let lightness = self.lightness as f32 / 100.0;
        let swing = 0.7 * lightness.min(1.0 - lightness);
        [0.0, 8.0, 4.0].map(|channel| {
            let turn = (channel + self.hue as f32 / 30.0) % 12.0;
            (255.0 * (lightness - swing * (turn - 3.0).min(9.0 - turn).clamp(-1.0, 1.0))).round() as u8
        })
    }
}

impl Display for Tint {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let [red, green, blue] = self.rgb();
        write!(f, "#{red:02x}{green:02x}{blue:02x}")
    }
}

/// `1 warp`, `4 warps`.
pub(crate) fn counted(count: impl Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}
