//! What only the library offers. The command is tested under `test/sim`.

use super::*;

/// Each thread writes LDS at `stride` bytes from its neighbour, on line 6.
const STRIDED: &str = "@lds = external addrspace(3) global [0 x i8], align 16
define amdgpu_kernel void @strided(i32 %stride) {
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %offset = mul i32 %tid, %stride
  %slot = getelementptr i8, ptr addrspace(3) @lds, i32 %offset
  store i32 %tid, ptr addrspace(3) %slot
  ret void
}";

fn at_line(line: u32) -> Location {
    Location { file: "strided.ll".into(), line, column: 0 }
}

fn run(stride: i32, lds_regions: Vec<LdsRegion>) -> Result<Outcome, Error> {
    let (llvm_ir, name, target) = (STRIDED.into(), "strided.ll".into(), "gfx942".into());
    let program = Program { llvm_ir, name, target, threads: 128, shared: 2048, lds_regions, ..Program::default() };
    let mut options = Options::default();
    options.statistics = true;
    simulate(&program, Launch::new([5, 1, 1], Tensors::new(), vec![Argument::I32(stride)]), &options)
}

#[test]
fn statistics_add_up_bank_conflicts_over_the_grid() {
    // Ten waves, each in two groups of 32 lanes that share 8 of the 32 banks.
    let [access] = &run(16, Vec::new()).unwrap().accesses[..] else { panic!("there is one access") };
    assert_eq!((&access.location, access.kind, access.bytes), (&at_line(6), AccessKind::LdsWrite, 4));
    assert_eq!((access.executions, access.lds_cycles, access.conflict_cycles), (10, 80, 60));
}

#[test]
fn a_race_names_the_buffer_last_allocated_there() {
    let region =
        |name: &str, offset, line| LdsRegion { name: name.into(), offset, size: 512, location: Some(at_line(line)) };
    let regions = vec![region("old", 0, 2), region("tile", 0, 4), region("elsewhere", 512, 5), region("later", 0, 7)];
    let Err(Error::Faults(faults)) = run(0, regions) else { panic!("all threads write one word") };
    assert_eq!(faults[0].summary, "LDS byte 0, in `tile` (strided.ll:4)");
    assert_eq!((faults.len(), faults[0].kind), (1, FaultKind::Race));
}
