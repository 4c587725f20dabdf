//! What a caller may choose of a compilation.

use dotile_ir::{Builder, CodeOptions, ModuleInfo, Op};
use dotile_target::Target;

/// The options from `fp_fusion` on are also attributes that a module can carry. One that is left at its default does
/// not change the module's.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// `gfx90a`, `gfx942`, `gfx950` or `sm_90`. By default, the module's `ttg.target`.
    pub target: Option<String>,
    /// The kernel to describe or run, where a module has several. By default, the first.
    pub kernel: Option<String>,
    /// Whether to refine and order ops.
    pub refine: bool,
    /// Whether every tensor and buffer keeps the layout that the input gives it.
    pub keep_layouts: bool,
    /// For a contraction: names from [`choices`](crate::contraction::choices), with values that override the
    /// scheduler's.
    pub schedule: Vec<(String, String)>,
    /// Whether a product and the sum that uses it may become one instruction, which rounds once.
    pub fp_fusion: bool,
    /// Whether subnormal f32 numbers may count as zero.
    pub allow_flush_denorm: bool,
    /// For AMD: the waves that should fit on one SIMD. 0 asks for nothing.
    pub waves_per_eu: Option<u32>,
    /// For NVIDIA: the most registers that a thread may use. 0 asks for nothing.
    pub maxnreg: Option<u32>,
    /// For NVIDIA: whether the kernel may start before the previous one in its stream has ended.
    pub launch_pdl: bool,
    /// For gfx90a: whether float atomics may use instructions that are invalid on fine-grained memory.
    pub unsafe_fp_atomics: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            target: None,
            kernel: None,
            refine: true,
            keep_layouts: false,
            schedule: vec![],
            fp_fusion: true,
            allow_flush_denorm: false,
            waves_per_eu: None,
            maxnreg: None,
            launch_pdl: false,
            unsafe_fp_atomics: false,
        }
    }
}

impl Options {
    /// Sets the attributes of `module` that the options stand for, or says why it cannot.
    pub(crate) fn write_on(&self, module: Op) -> Result<(), String> {
        let context = module.context();
        let target = self.target.as_deref().map(str::parse::<Target>).transpose().map_err(|why| why.to_string())?;
        let attributes = [
            (ModuleInfo::TARGET, target.map(|target| context.string(&target.triton_name()))),
            (CodeOptions::FP_FUSION, (!self.fp_fusion).then(|| context.bool(false))),
            (CodeOptions::FLUSH_DENORMALS, self.allow_flush_denorm.then(|| context.bool(true))),
            (CodeOptions::WAVES_PER_EU, self.waves_per_eu.map(|waves| context.i32(waves.into()))),
            (CodeOptions::MAXNREG, self.maxnreg.map(|registers| context.i32(registers.into()))),
            (CodeOptions::LAUNCH_PDL, self.launch_pdl.then(|| context.bool(true))),
            (CodeOptions::UNSAFE_FP_ATOMICS, self.unsafe_fp_atomics.then(|| context.bool(true))),
        ];
        for (name, value) in attributes.into_iter().filter_map(|(name, value)| Some((name, value?))) {
            Builder::before(module).set_attr(module, name, value);
        }
        // The first pass that needs a target explains one that is missing or unknown.
        let target = module.attr(ModuleInfo::TARGET).and_then(|name| name.as_string()?.parse().ok());
        target.map_or(Ok(()), |target| self.check_vendor(target))
    }

    fn check_vendor(&self, target: Target) -> Result<(), String> {
        let (option, vendor) = match target.is_amd() {
            true if self.maxnreg > Some(0) => ("maxnreg", "NVIDIA"),
            true if self.launch_pdl => ("launch-pdl", "NVIDIA"),
            false if self.waves_per_eu > Some(0) => ("waves-per-eu", "AMD"),
            _ => return Ok(()),
        };
        Err(format!("invalid: {option} is for {vendor}'s GPUs, and the target is {target}"))
    }
}
