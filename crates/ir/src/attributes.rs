//! The attributes by which one pass tells another something. [`Label`](crate::Label) has a file of its own.

use dotile_mlir::{Attr, AttrValue, Builder, Op, OpSpec};

/// An attribute that is only present or absent.
#[derive(Clone, Copy)]
pub struct Flag(&'static str);

/// On a loop whose body is already in the order that its author wants.
pub const ORDERED: Flag = Flag("dotile.ordered");
/// On a loop that has been unrolled.
pub const UNROLLED: Flag = Flag("dotile.unrolled");
/// On an allocation whose layout the user chose, and that no pass may change. On a dot, it is for [`choices::BUFFERS`].
pub const FIXED_LAYOUT: Flag = Flag("dotile.fixed_layout");
/// On a `ttg.barrier` that only has to order the lanes of each warp.
pub const WITHIN_WARP: Flag = Flag("dotile.within_warp");

/// On a module for a cluster: each workgroup has its own mbarriers whatever their layout says, as in Triton 3.6.
pub const OWN_MBARRIERS: Flag = Flag("dotile.own_mbarriers");
/// On a bulk load that Triton has marked so: one workgroup copies for all that have the same share.
pub const MULTICAST: Flag = Flag("multicast");
/// On an arrival: each warp arrives by itself, without waiting for the others.
pub const BY_WARP: Flag = Flag("dotile.by_warp");
/// On an asynchronous dot of a warp group: it is in one group with the next such dot, and waits count the two as one.
pub const JOINS_NEXT: Flag = Flag("dotile.joins_next");
/// On a cluster's barrier: all that it orders is the making of mbarriers before it, and their use after it.
pub const FOR_MBARRIERS: Flag = Flag("dotile.for_mbarriers");
/// On a descriptor's store: a promise that it touches nothing that the stores right before it do, back to one without this.
pub const APART: Flag = Flag("dotile.apart");
/// On a descriptor's store: it goes through shared memory in this many pieces along its last dimension, one after another.
pub const PIECES: &str = "dotile.pieces";
/// On a loop, or on the module for all loops: how many iterations' loads to have in flight.
pub const NUM_STAGES: &str = "tt.num_stages";
/// On a loop: its author wants it and the loop within it to be one, so that a pipeline runs on from tile to tile.
pub const FLATTEN: Flag = Flag("tt.flatten");
/// On a bulk load or an arrival: bits of a rank. It acts on each workgroup of the cluster whose rank differs only in those.
/// On a descriptor's load it is a promise that those workgroups run the same loops, and load the same blocks.
pub const PEERS: &str = "dotile.peers";

impl Flag {
    pub fn is_on(self, op: Op) -> bool {
        op.attr(self.0).is_some()
    }

    pub fn put_on(self, op: Op, builder: &mut Builder) {
        builder.set_attr(op, self.0, op.context().unit());
    }

    pub fn remove_from(self, op: Op, builder: &mut Builder) {
        builder.remove_attr(op, self.0);
    }

    pub fn added_to(self, spec: OpSpec) -> OpSpec {
        spec.attr(self.0, AttrValue::Unit)
    }
}

/// A pair of counts, spelled `array<i32: first, second>`.
macro_rules! pair {
    ($(#[$doc:meta])* $name:ident = $spelling:literal { $(#[$first_doc:meta])* $first:ident, $(#[$second_doc:meta])* $second:ident }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $name {
            $(#[$first_doc])*
            pub $first: u32,
            $(#[$second_doc])*
            pub $second: u32,
        }

        impl $name {
            pub const NAME: &str = $spelling;

            /// `None` if the attribute is absent or malformed.
            pub fn of(op: Op) -> Option<Self> {
                let [$first, $second] = op.attr(Self::NAME).and_then(Attr::as_ints)?.try_into().ok()?;
                Some(Self { $first: $first.try_into().ok()?, $second: $second.try_into().ok()? })
            }

            pub fn put_on(self, op: Op, builder: &mut Builder) {
                builder.set_attr(op, Self::NAME, op.context().i32s(&[self.$first.into(), self.$second.into()]));
            }

            pub fn remove_from(op: Op) {
                if op.attr(Self::NAME).is_some() {
                    Builder::before(op).remove_attr(op, Self::NAME);
                }
            }
        }
    };
}

pair! {
    /// The bytes of shared memory that a `ttg.local_alloc` has, or that another op has as its scratch space.
    LdsRange = "dotile.lds" { offset, size }
}

pair! {
    /// On the terminator of a loop, from refinement to ordering: the registers that a thread may take in it without costing a wave.
    RegisterBudget = "dotile.register_budget" {
        /// How many of them hold addresses.
        addresses,
        registers
    }
}

impl RegisterBudget {
    pub const UNLIMITED: u32 = i32::MAX as u32;
}

/// What a kernel's author promises of a value, on its op or among its function's `arg_attrs`.
pub mod hints {
    pub const CONTIGUITY: &str = "tt.contiguity";
    pub const CONSTANCY: &str = "tt.constancy";
    pub const DIVISIBILITY: &str = "tt.divisibility";
    /// On a pointer argument: every access through it lies within the 2 GiB above it, if this is 32.
    pub const POINTER_RANGE: &str = "tt.pointer_range";
    /// Those about a value's elements.
    pub const ALL: [&str; 3] = [CONTIGUITY, CONSTANCY, DIVISIBILITY];
}

/// The choices that TTIR can make in place of the middle end.
pub mod choices {
    use super::Flag;

    /// On an op: the layout of its tensors. On a dot, that is A's.
    pub const LAYOUT: &str = "dotile.layout";
    /// On a dot: the layouts of the buffers that A and B pass through.
    pub const BUFFERS: [&str; 2] = ["dotile.a_shared", "dotile.b_shared"];
    /// On a loop: all its loads run ahead through registers.
    pub const THROUGH_REGISTERS: Flag = Flag("dotile.through_registers");
    /// On a loop: its tiles are copied into a ring with a buffer for each stage.
    pub const BY_COPIES: Flag = Flag("dotile.by_copies");
}

/// What Triton says of a module.
pub mod module {
    pub const TARGET: &str = "ttg.target";
    pub const NUM_WARPS: &str = "ttg.num-warps";
    pub const NUM_CTAS: &str = "ttg.num-ctas";
    /// Once each workgroup has a program of its own: how many neighbours along x form a cluster.
    pub const CLUSTER_SIZE: &str = "dotile.cluster_size";
    pub const THREADS_PER_WARP: &str = "ttg.threads-per-warp";
    /// Once it is lowered: the bytes of shared memory to launch with.
    pub const SHARED: &str = "ttg.shared";
}
