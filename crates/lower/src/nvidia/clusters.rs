//! The barrier of a cluster, and its distributed shared memory.

use super::Nvidia;
use super::inline_assembly::Assembly;
use crate::emit::Emitter;
use crate::tensor_cores::Clusters;
use dotile_ir::{OpSpec, Value};

impl Clusters<Emitter> for Nvidia {
    fn arrive_at_cluster(&self, emit: &mut Emitter, for_mbarriers: bool) {
        if for_mbarriers {
            Assembly::touching_memory().finish(emit, "fence.mbarrier_init.release.cluster;", true);
        }
        // A release would wait for all of the thread's accesses to global memory.
        let order = if for_mbarriers { ".relaxed" } else { "" };
        emit.call_void(&format!("llvm.nvvm.barrier.cluster.arrive{order}.aligned"), &[]);
    }

    fn wait_for_cluster(&self, emit: &mut Emitter) {
        emit.call_void("llvm.nvvm.barrier.cluster.wait.aligned", &[]);
    }

    fn peer_address(&self, emit: &mut Emitter, own: Value, rank: Value) -> Value {
        let mut assembly = Assembly::default();
        let (address, own, rank) = (assembly.output(rank.ty()), assembly.input(own), assembly.input(rank));
        assembly.finish(emit, &format!("mapa.shared::cluster.u32 {address}, {own}, {rank};"), false)[0]
    }

    fn read_peer(&self, emit: &mut Emitter, address: Value, bytes: u32) -> Value {
        let (mut assembly, bits) = (Assembly::touching_memory(), 8 * bytes);
        // No register is narrower than 16 bits.
        let (value, address) = (assembly.output(emit.context.int_type(bits.max(16))), assembly.input(address));
        let loaded = assembly.finish(emit, &format!("ld.shared::cluster.b{bits} {value}, [{address}];"), true)[0];
        if bits >= 16 {
            return loaded;
        }
        emit.builder.value(OpSpec::new("llvm.trunc").operands(&[loaded]).result(emit.context.int_type(bits)))
    }
}
