//! What only code generation knows: registers, and the instructions of the hot loop.

mod loops;

use dotile_ir::ModuleInfo;
use dotile_target::Target;
use serde::Serialize;
use std::collections::BTreeMap;

#[derive(Serialize)]
pub struct Registers {
    /// Accumulation registers included.
    pub vgprs: u32,
    pub agprs: u32,
    pub sgprs: u32,
    pub spilled_vgprs: u32,
    pub spilled_sgprs: u32,
    /// Private memory for each lane.
    pub scratch_bytes: u32,
}

impl Registers {
    /// From the metadata of AMDGCN assembly, which lists the kernels in the order of their code.
    pub fn of(code: &str, kernel: &str) -> Option<Self> {
        let (text, metadata) = code.split_once("\namdhsa.kernels:")?;
        let mut names = text.lines().filter_map(|line| line.trim().strip_prefix(".amdhsa_kernel "));
        let entry = metadata.split("\n  - ").nth(1 + names.position(|name| is_symbol(name, kernel))?)?;
        let field = |key: &str| entry.lines().find_map(|line| line.trim().strip_prefix(key)?.trim().parse().ok());
        Some(Self {
            vgprs: field(".vgpr_count:")?,
            agprs: field(".agpr_count:")?,
            sgprs: field(".sgpr_count:")?,
            spilled_vgprs: field(".vgpr_spill_count:")?,
            spilled_sgprs: field(".sgpr_spill_count:")?,
            scratch_bytes: field(".private_segment_fixed_size:")?,
        })
    }
}

/// Whether `written` is how assembly writes `name`, which it quotes if the name is unusual.
fn is_symbol(written: &str, name: &str) -> bool {
    written.trim_matches('"') == name
}

#[derive(Serialize)]
pub struct Occupancy {
    pub waves_per_simd: u32,
    pub workgroups_per_cu: u32,
    pub limited_by: &'static str,
}

impl Occupancy {
    /// By the figures in LLVM's AMDGPU target.
    pub fn new(registers: &Registers, lds_bytes: u32, module: ModuleInfo) -> Self {
        const SIMDS: u32 = 4;
        const WAVE_SLOTS: u32 = 8;
        let workgroups = |waves_per_simd: u32| waves_per_simd * SIMDS / module.warps;
        let lds_granule = if module.target == Target::Gfx950 { 1280 } else { 512 };
        let limits = [
            (workgroups(WAVE_SLOTS), "wave slots"),
            (workgroups(module.target.waves_per_simd(registers.vgprs)), "VGPRs"),
            (workgroups(800 / registers.sgprs.max(1)), "SGPRs"),
            (module.target.lds_bytes() / lds_bytes.max(1).next_multiple_of(lds_granule), "LDS"),
        ];
        let (workgroups_per_cu, limited_by) = limits.into_iter().min_by_key(|&(count, _)| count).unwrap_or(limits[0]);
        Self { waves_per_simd: (workgroups_per_cu * module.warps).div_ceil(SIMDS), workgroups_per_cu, limited_by }
    }
}

#[derive(Serialize)]
pub struct HotLoop {
    pub instructions: usize,
    pub classes: Vec<Class>,
}

#[derive(Serialize)]
pub struct Class {
    pub class: &'static str,
    pub count: usize,
    pub mnemonics: BTreeMap<String, usize>,
}

/// The first class with a prefix of the mnemonic is its class. AMD's prefixes come before PTX's.
const CLASSES: [(&str, &[&str]); 10] = [
    ("matrix", &["v_mfma"]),
    ("multiply-add", &["v_fma", "v_pk_fma", "v_dot", "v_mac", "fma."]),
    ("shuffle", &["ds_bpermute", "ds_permute", "ds_swizzle", "v_permlane", "shfl."]),
    ("LDS read", &["ds_read", "ld.shared"]),
    ("LDS write", &["ds_", "st.shared"]),
    ("spill", &["scratch_", "ld.local", "st.local"]),
    ("global", &["global_", "buffer_", "flat_", "ld.global", "st.global", "cp.async.c", "atom.", "red."]),
    ("wait", &["s_waitcnt", "s_barrier", "s_nop", "bar.", "barrier.", "cp.async."]),
    ("scalar", &["s_"]),
    ("other", &[""]),
];

fn class(mnemonic: &str) -> usize {
    let position = CLASSES.iter().position(|(_, prefixes)| prefixes.iter().any(|prefix| mnemonic.starts_with(prefix)));
    position.unwrap_or(CLASSES.len() - 1)
}

impl HotLoop {
    /// The loop that multiplies most, and of those the longest. Loops within it are left out.
    pub fn of(code: &str, kernel: &str) -> Option<Self> {
        let is_start = |line: &str| {
            let label = line.rsplit_once(':').map(|(label, _)| label);
            line.contains(&format!(".entry {kernel}(")) || label.is_some_and(|label| is_symbol(label, kernel))
        };
        let lines = code.lines().skip_while(|line| !is_start(line)).skip(1);
        let lines = lines.take_while(|&line| line != "}" && !line.starts_with(".Lfunc_end"));
        let weight =
            |body: &Vec<&str>| ([0, 1].map(|wanted| body.iter().filter(|&&m| class(m) == wanted).count()), body.len());
        let body = loops::mnemonics_of_loops(lines).into_iter().max_by_key(weight)?;
        let mut classes = CLASSES.map(|(class, _)| Class { class, count: 0, mnemonics: BTreeMap::new() });
        for &mnemonic in &body {
            let class = &mut classes[class(mnemonic)];
            class.count += 1;
            *class.mnemonics.entry(mnemonic.trim_end_matches("_e32").trim_end_matches("_e64").into()).or_default() += 1;
        }
        Some(Self { instructions: body.len(), classes: classes.into_iter().filter(|class| class.count > 0).collect() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scarcest_resource_limits_occupancy() {
        let occupancy = |vgprs, lds_bytes, warps| {
            let registers =
                Registers { vgprs, agprs: 0, sgprs: 30, spilled_vgprs: 0, spilled_sgprs: 0, scratch_bytes: 0 };
            let info = ModuleInfo { target: Target::Gfx942, warps, options: Default::default() };
            let found = Occupancy::new(&registers, lds_bytes, info);
            (found.waves_per_simd, found.workgroups_per_cu, found.limited_by)
        };
        assert_eq!(occupancy(64, 0, 4), (8, 8, "wave slots"));
        assert_eq!(occupancy(129, 0, 4), (3, 3, "VGPRs"));
        assert_eq!(occupancy(129, 0, 8), (2, 1, "VGPRs"));
        assert_eq!(occupancy(64, 32768, 4), (2, 2, "LDS"));
    }
}
