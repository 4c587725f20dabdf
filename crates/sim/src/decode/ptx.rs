//! Inline PTX: single loads, stores and copies with predicates and cache hints.

use super::calls::Call;
use super::memory::Place;
use super::{Decoder, Operand, Operands};
use crate::bytecode::{Action, Space};

/// One instruction, such as `@$3 ld.global.v2.b32 {$0, $1}, [$2];`.
struct Instruction<'t> {
    guard: Option<&'t str>,
    name: Vec<&'t str>,
    /// With braces and brackets dropped.
    operands: Vec<&'t str>,
}

impl<'t> Instruction<'t> {
    fn parse(text: &'t str) -> Option<Self> {
        let text = text.trim().strip_suffix(';').filter(|text| !text.contains(';'))?;
        let mut words = text.split(|c: char| c.is_whitespace() || ",{}[]".contains(c)).filter(|word| !word.is_empty());
        let first = words.next()?;
        let guard = first.strip_prefix('@');
        let name = if guard.is_some() { words.next()? } else { first };
        let is_hint = |part: &&str| {
            ["ca", "cg", "cs", "wb", "wt", "fractional"].contains(part)
                || part.starts_with("L1::")
                || part.starts_with("L2::")
        };
        Some(Self { guard, name: name.split('.').filter(|part| !is_hint(part)).collect(), operands: words.collect() })
    }
}

/// The registers that an access moves, and the bytes of each.
fn data_size(suffix: &[&str]) -> Option<(usize, usize)> {
    match suffix {
        ["b8"] => Some((1, 1)),
        ["b16"] => Some((1, 2)),
        ["b32"] => Some((1, 4)),
        ["v2", "b32"] => Some((2, 4)),
        ["v4", "b32"] => Some((4, 4)),
        _ => None,
    }
}

impl<'m> Decoder<'m> {
    /// `None` for assembly that the simulator does not know.
    pub fn ptx(&mut self, text: &str, constraints: &str, call: &Call<'m>) -> Option<Operands> {
        let constraints: Vec<&str> = constraints.split(',').collect();
        let outputs = constraints.iter().take_while(|constraint| constraint.starts_with('=')).count();
        let numbered = |number: usize| match &call.inputs.get(number.checked_sub(outputs)?)?[..] {
            &[scalar] => Some(scalar),
            _ => None,
        };
        let input = |word: &str| match word.strip_prefix('$') {
            Some(number) => numbered(number.parse().ok()?),
            None => word.parse().ok().map(Operand::Constant),
        };
        let preset = |output: usize| numbered(constraints.iter().position(|tied| tied.parse() == Ok(output))?);
        self.ptx_instruction(&Instruction::parse(text)?, &input, &preset)
    }

    fn ptx_instruction(
        &mut self,
        instruction: &Instruction,
        input: &dyn Fn(&str) -> Option<Operand>,
        preset: &dyn Fn(usize) -> Option<Operand>,
    ) -> Option<Operands> {
        let operand = |index: usize| input(instruction.operands.get(index)?);
        let guard = instruction.guard.map_or(Some(Operand::Constant(1)), input)?;
        let mut place = |address: Operand, bytes: usize| {
            let extent = instruction.guard.map(|_| self.code.map(guard, move |runs| runs * bytes as u64));
            Place { space: Space::Global, address, align: bytes as u64, extent }
        };
        match instruction.name[..] {
            ["ld", "volatile", "global", ref suffix @ ..]
            | ["ld", "global", "cv", ref suffix @ ..]
            | ["ld", "global", ref suffix @ ..] => {
                let (count, piece) = data_size(suffix)?;
                let is_in_order =
                    (0..count).all(|output| instruction.operands.get(output) == Some(&&*format!("${output}")));
                let source = place(operand(count).filter(|_| is_in_order)?, count * piece);
                let action =
                    if instruction.name.len() > 2 + suffix.len() { Action::VolatileLoad } else { Action::Load };
                let loaded = self.access(source, action, count * piece, piece, &[]);
                if instruction.guard.is_none() {
                    return Some(loaded);
                }
                let choose = |(output, loaded)| {
                    Some(
                        self.code
                            .map3([guard, loaded, preset(output)?], |runs, new, old| if runs == 1 { new } else { old }),
                    )
                };
                loaded.into_iter().enumerate().map(choose).collect()
            }
            ["st", "global", ref suffix @ ..] => {
                let (count, piece) = data_size(suffix)?;
                let (data, target) =
                    ((1..=count).map(operand).collect::<Option<Operands>>()?, place(operand(0)?, count * piece));
                Some(self.access(target, Action::Store, count * piece, piece, &data))
            }
            ["cp", "async", "shared", "global"] if instruction.guard.is_none() => {
                let bytes = operand(2)?.constant().filter(|bytes| [4, 8, 16].contains(bytes))? as usize;
                let source = Place { extent: Some(operand(3)?), ..place(operand(1)?, bytes) };
                Some(self.access(source, Action::CopyToLds, bytes, bytes, &[operand(0)?]))
            }
            ["createpolicy", "b64"] => Some(vec![Operand::Constant(0)]),
            _ => None,
        }
    }
}
