//! What a module says about the GPU it is for.

use crate::verify::Threads;
use crate::{Attr, Error, Kind, Op, PassOptions, Result, require};
use dotile_target::Target;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ModuleInfo {
    pub target: Target,
    pub warps: u32,
}

impl ModuleInfo {
    pub const TARGET: &str = "ttg.target";
    pub const NUM_WARPS: &str = "ttg.num-warps";
    pub const NUM_CTAS: &str = "ttg.num-ctas";
    pub const THREADS_PER_WARP: &str = "ttg.threads-per-warp";

    /// Reads the module around `op`. The option `target` overrides the module's.
    pub fn of(op: Op, options: &PassOptions) -> Result<Self> {
        let module = op.ancestors().find(|op| op.kind() == Kind::Module).unwrap_or(op);
        Self::read(module, options).map_err(|error| error.at(module))
    }

    pub fn threads(self) -> u32 {
        self.warps * self.target.wave_size()
    }

    fn read(module: Op, options: &PassOptions) -> Result<Self> {
        let attr = |name: &str| module.ancestors().find_map(|op| op.attr(name));
        let number = |name: &str| attr(name).and_then(Attr::as_int);
        let name = options.text("target").map(String::from).or_else(|| attr(Self::TARGET)?.as_string());
        let name = name.ok_or_else(|| Error::invalid("has no ttg.target, and no target was given"))?;
        let target = name.parse::<Target>().map_err(|unknown| Error::unsupported(format!("has an {unknown}")))?;
        if let Some(ctas) = number(Self::NUM_CTAS).filter(|&ctas| ctas != 1) {
            return Err(Error::unsupported(format!("has ttg.num-ctas = {ctas}; several CTAs are not lowered, only 1")));
        }
        let (wave, warps) = (i64::from(target.wave_size()), number(Self::NUM_WARPS));
        let lanes = number(Self::THREADS_PER_WARP).unwrap_or(wave);
        require!(lanes == wave, "has ttg.threads-per-warp = {lanes}, but a warp of {target} has {wave} threads");
        if number(Self::THREADS_PER_WARP).is_none() {
            // The verifier could not know the target.
            let mut threads = Threads { lanes: Some(wave), warps: None };
            for op in module.walk() {
                op.operands().try_for_each(|operand| threads.check(operand.ty())).map_err(|error| error.at(op))?;
            }
        }
        let warps = warps.ok_or_else(|| Error::invalid("has no ttg.num-warps"))?;
        require!(warps > 0 && warps.count_ones() == 1, "has ttg.num-warps = {warps}, which must be a power of two");
        let most = i64::from(Target::MAX_THREADS) / wave;
        if warps > most {
            return Err(Error::limit(format!("has ttg.num-warps = {warps}, but {target} allows {most}")));
        }
        Ok(Self { target, warps: warps as u32 })
    }
}
