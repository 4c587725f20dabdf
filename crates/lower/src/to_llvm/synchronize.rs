//! Barriers, hints to the scheduler, and assertions.

use super::Lowering;
use dotile_expr::BinaryOp;
use dotile_ir::{Error, Kind, Op, Result, Value, ops};

/// LLVM's time is cubic in the `sched.barrier`s of a scheduling region, and only one that lets nothing pass ends a region.
const PINS_PER_REGION: usize = 64;

impl Lowering<'_> {
    /// `gdc_wait` and `gdc_launch_dependents`. Before 3.9, Triton writes them as assembly with a result that means nothing.
    pub(super) fn dependent_launch(&mut self, op: Op) -> Result<()> {
        let text = ops::InlineAsm::of(op).map(ops::InlineAsm::asm_string);
        let instruction = text.as_deref().filter(|text| !text.contains('\n') && op.results().all(Value::is_unused));
        let intrinsic = match (op.kind(), instruction.and_then(|text| text.split("//").next()).map(str::trim)) {
            (Kind::GridWait, _) | (_, Some("griddepcontrol.wait;")) => "llvm.nvvm.griddepcontrol.wait",
            (Kind::LaunchDependents, _) | (_, Some("griddepcontrol.launch_dependents;")) => {
                "llvm.nvvm.griddepcontrol.launch.dependents"
            }
            _ => return Err(Error::unsupported("is inline assembly other than gdc_wait and gdc_launch_dependents")),
        };
        if self.emit.info.target.is_amd() {
            return Err(Error::unsupported("controls a dependent launch, which only NVIDIA's GPUs have"));
        }
        self.emit.call_void(intrinsic, &[]);
        Ok(())
    }

    pub(super) fn synchronize(&mut self, op: Op) -> Result<()> {
        let target = self.emit.info.target;
        match op.kind() {
            Kind::Barrier if op.attr(crate::analysis::WITHIN_WARP).is_some() => self.emit.warp_barrier(),
            Kind::Barrier => self.emit.barrier(!matches!(ops::Barrier(op).spaces().as_str(), "local" | "none")),
            Kind::GpuBarrier => self.emit.barrier(true),
            Kind::SBarrier => self.emit.barrier(false),
            Kind::Assert => {
                let always = self.emit.exprs.boolean(true);
                let holds = self.exprs(op.operand(0)).into_iter().fold(always, |all, one| {
                    let all = self.emit.exprs.binary(BinaryOp::And, all, one);
                    self.emit.bounded(all)
                });
                self.emit.trap_unless(holds);
            }
            Kind::CondBarrier if !target.is_amd() => {
                return Err(Error::unsupported(format!("needs AMD's barrier, which counts waves; {target} lacks it")));
            }
            Kind::CondBarrier => {
                let condition = self.expr(op.operand(0));
                self.emit.only_if(condition, |emit| emit.barrier(false));
            }
            // ptxas takes no such hints.
            _ if !target.is_amd() => {}
            Kind::SetPrio => {
                let priority = self.emit.number(self.emit.context.int_type(16), ops::SetPrio(op).priority() & 3);
                self.emit.call_void("llvm.amdgcn.s.setprio", &[priority]);
            }
            _ if ops::SchedBarrier(op).mask() & 0x7FF == 0x7FF => {}
            _ => {
                let count = self.pins.entry(op.block()).or_default();
                *count += 1;
                let is_wall = count.is_multiple_of(PINS_PER_REGION);
                let mask = self.emit.i32(if is_wall { 0 } else { ops::SchedBarrier(op).mask() & 0x7FF });
                self.emit.call_void("llvm.amdgcn.sched.barrier", &[mask]);
            }
        }
        Ok(())
    }
}
