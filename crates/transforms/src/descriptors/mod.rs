//! `--lower-descriptors`: makes descriptors in scratch memory, and moves their blocks by bulk copies.

mod loads;
mod maps;
mod stores;

pub use loads::{mbarrier_type, start_bulk_load};

use dotile_ir::prelude::*;
use dotile_ir::{BlockAccess, Builder, Error, Kind, ModuleInfo, Op, PassInfo, PassOption, PassOptions, Result, ops};

pub static LOWER_DESCRIPTORS: PassInfo = PassInfo {
    name: "lower-descriptors",
    summary: "Turn the making of descriptors, and their loads and stores, into tensor maps and bulk copies",
    options: &[PassOption::TARGET],
    run,
};

fn run(root: Op, options: &PassOptions) -> Result<()> {
    for function in root.all(Kind::Func) {
        let is_own = |&op: &Op| op.kind() == Kind::MakeDescriptor || BlockAccess::of(op).is_some();
        let own = Vec::from_iter(function.walk().into_iter().filter(is_own));
        let Some(&first) = own.first() else { continue };
        let target = ModuleInfo::of(function, options)?.target;
        if !target.features.async_units {
            return Err(Error::unsupported(format!("needs bulk copies, which {target} lacks")).at(first));
        }
        let (stores, others): (Vec<Op>, Vec<Op>) =
            own.into_iter().partition(|op| matches!(op.kind(), Kind::DescriptorStore | Kind::DescriptorReduce));
        let builder = &mut Builder::before(first);
        stores::lower(builder, function, &stores)?;
        for op in others {
            builder.set_before(op).loc = op.loc();
            match ops::DescriptorLoad::of(op) {
                Some(load) => loads::lower(builder, load),
                None => maps::lower(builder, ops::MakeDescriptor(op)),
            }
            .map_err(|error| error.at(op))?;
        }
    }
    Ok(())
}
