//! `--insert-barriers`: the first step of `--lower-to-llvm` on its own, to show where barriers go and why.

use super::{Alignment, LdsPlan, insert_barriers};
use dotile_ir::{Builder, Kind, ModuleInfo, Op, PassInfo, PassOption, PassOptions, Result};

pub static INSERT_BARRIERS: PassInfo = PassInfo {
    name: "insert-barriers",
    summary: "Place buffers in shared memory, mark each with its offset and size, and insert the barriers they need",
    options: &[PassOption::TARGET],
    run,
};

fn run(root: Op, options: &PassOptions) -> Result<()> {
    for func in root.walk().into_iter().filter(|op| op.kind() == Kind::Func) {
        let info = ModuleInfo::of(func, options)?;
        let plan = LdsPlan::new(func, info.target)?;
        insert_barriers(func, &plan, &Alignment::analyze(func), info);
        for buffer in &plan.buffers {
            let place = func.context().i32s(&[buffer.offset.into(), buffer.size.into()]);
            Builder::before(buffer.op).set_attr(buffer.op, "dotile.lds", place);
        }
    }
    Ok(())
}
