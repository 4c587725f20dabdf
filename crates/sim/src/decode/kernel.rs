//! Matches a launch against the kernel's signature.

use super::types::Scalar;
use super::{Decoder, Operand, Operands, Result};
use crate::bytecode::{address, low_bits};
use crate::llvm::Value;
use crate::{Argument, Error};

impl<'m> Decoder<'m> {
    pub fn find_kernel(&self) -> Result<Value<'m>> {
        let wanted = &self.program.kernel;
        let mut candidates: Vec<_> = self.module.functions().filter(|f| f.blocks().next().is_some()).collect();
        if candidates.iter().any(|function| function.is_kernel()) {
            candidates.retain(|function| function.is_kernel());
        }
        let names = candidates.iter().map(|function| format!("`{}`", function.name())).collect::<Vec<_>>().join(", ");
        let problem = match candidates[..] {
            [] => "the module defines no kernel".to_owned(),
            [only] if wanted.is_empty() => return Ok(only),
            _ if wanted.is_empty() => format!("the launch must name one of the kernels {names}"),
            _ => match candidates.iter().find(|function| function.name() == *wanted) {
                Some(&kernel) => return Ok(kernel),
                None => format!("there is no kernel `{wanted}`; the module has {names}"),
            },
        };
        Err(Error::Invalid(problem))
    }

    pub fn check_threads(&self, kernel: Value) -> Result<()> {
        let numbers =
            |key| kernel.attribute(key)?.split(',').map(|n| n.trim().parse().ok()).collect::<Option<Vec<u32>>>();
        let (least, most) =
            match (numbers("amdgpu-flat-work-group-size").as_deref(), numbers("nvvm.reqntid").as_deref()) {
                (Some(&[least, most]), _) => (least, most),
                (_, Some(&[exactly] | &[exactly, 1, 1])) => (exactly, exactly),
                _ => return Ok(()),
            };
        let threads = self.program.threads;
        if (least..=most).contains(&threads) {
            return Ok(());
        }
        let bound = if threads > most { format!("at most {most}") } else { format!("at least {least}") };
        Err(Error::Invalid(format!("`{}` is compiled for {bound} threads, not {threads}", kernel.name())))
    }

    /// Trailing pointers that the launch omits are null.
    pub fn bind_arguments(&self, kernel: Value, arguments: &[Argument]) -> Result<Vec<Operands>> {
        let (name, parameters) = (kernel.name(), kernel.parameters());
        let miscount = || {
            let types = parameters.iter().map(|parameter| parameter.ty().print()).collect::<Vec<_>>().join(", ");
            Error::Invalid(format!("the launch has {} arguments, and `{name}` takes ({types})", arguments.len()))
        };
        if arguments.len() > parameters.len() {
            return Err(miscount());
        }
        let bind = |(index, parameter): (usize, &Value)| {
            let shape = self.shape(parameter.ty())?;
            let bits = match (arguments.get(index), shape.scalar, shape.count) {
                (None, Scalar::Pointer { bits: ..=64, .. }, 1) => 0,
                (None, ..) => return Err(miscount()),
                (Some(&Argument::Pointer { buffer, offset }), Scalar::Pointer { space: 0 | 1 | 4, bits: 64 }, 1) => {
                    address::of(address::FIRST_BUFFER + buffer).wrapping_add(offset)
                }
                (Some(&Argument::Integer { bits, value }), Scalar::Integer(wanted @ ..=64), 1) if bits == wanted => {
                    value as u64 & low_bits(bits)
                }
                (Some(&Argument::Float { format, value }), Scalar::Float(wanted), 1) if format == wanted => {
                    format.encode(value)
                }
                (Some(given), ..) => {
                    let given = match given {
                        Argument::Pointer { .. } => "a buffer".to_owned(),
                        Argument::Integer { bits, .. } => format!("i{bits}"),
                        Argument::Float { format, .. } => format!("{format:?}").to_lowercase(),
                    };
                    let wanted = parameter.ty().print();
                    return Err(Error::Invalid(format!(
                        "`args[{index}]` is {given}, and `{name}` takes {wanted} there"
                    )));
                }
            };
            Ok(vec![Operand::Constant(bits)])
        };
        parameters.iter().enumerate().map(bind).collect()
    }
}
