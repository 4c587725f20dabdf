//! A kernel's attributes, and its inputs.

use super::Nvidia;
use crate::emit::{Emitter, Requirement, SHARED};
use crate::isa::Kernels;
use crate::kernel::is_kernel;
use crate::tensor_cores::TensorCores;
use dotile_expr::{Expr, Facts};
use dotile_ir::ops::Func;
use dotile_ir::{Error, Result, Value};

impl Kernels<Emitter> for Nvidia {
    fn calling_convention(&self) -> &'static str {
        "ptx_kernelcc"
    }

    fn tensor_cores(&self) -> Option<&dyn TensorCores<Emitter>> {
        Some(self)
    }

    fn check_name(&self, name: &str) -> Result<()> {
        let is_identifier = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '$');
        if !is_identifier || name.starts_with(|c: char| c.is_ascii_digit()) {
            return Err(Error::unsupported(format!(
                "has the name {name:?}, but PTX takes only ASCII letters, digits and _"
            )));
        }
        Ok(())
    }

    fn attributes(&self, emit: &Emitter, function: Func) -> Vec<(String, String)> {
        // `ptxas` would obey a limit at which the workgroup cannot be launched.
        let available = emit.info.target.registers.per_thread(emit.info.warps);
        let limits = [
            ("nvvm.reqntid", Some(emit.info.threads())),
            ("nvvm.maxnreg", emit.info.options.maxnreg.map(|limit| limit.min(available))),
            ("nvvm.cluster_dim", Some(emit.info.cluster).filter(|&size| size > 1)),
        ];
        limits
            .into_iter()
            .filter(|_| is_kernel(function))
            .filter_map(|(name, count)| Some((name.into(), count?.to_string())))
            .collect()
    }

    fn nanoseconds_per_tick(&self) -> i64 {
        1
    }

    fn thread_id_intrinsic(&self) -> &'static str {
        "llvm.nvvm.read.ptx.sreg.tid.x"
    }

    fn program_id_intrinsic(&self, axis: usize) -> &'static str {
        ["llvm.nvvm.read.ptx.sreg.ctaid.x", "llvm.nvvm.read.ptx.sreg.ctaid.y", "llvm.nvvm.read.ptx.sreg.ctaid.z"][axis]
    }

    fn grid_size(&self, emit: &mut Emitter, axis: usize) -> Value {
        emit.call(&format!("llvm.nvvm.read.ptx.sreg.nctaid.{}", ["x", "y", "z"][axis]), &[], emit.context.int_type(32))
    }

    fn shared_memory(&self, emit: &mut Emitter) -> Expr {
        emit.requirements.insert(Requirement::SharedMemory);
        emit.global_symbol(Emitter::SHARED_MEMORY, SHARED, Facts::unknown(32))
    }
}
