//! Shared memory (LDS): what a view names, what accesses cost, which layout is best, and where buffers lie.

mod access;
mod allocation;
mod buffers;
mod copies;
mod cost;
mod exchange;
mod layout_choice;
mod liveness;
mod packing;
mod ring_slots;
mod scratch;
mod stages;
mod views;

pub use access::{LdsInstruction, local_access, origin_bits, widest_elements};
pub use allocation::{LdsBuffer, LdsPlan, buffer_bytes};
pub use buffers::{BufferUses, Buffers};
pub use copies::{direct_copy, direct_copy_into};
pub use cost::{Bottleneck, Packing, TensorTraffic, Traffic, address_registers, conflict_ways};
pub use exchange::{Exchange, ScratchNeed};
pub use layout_choice::{better_linear_layout, better_swizzle, candidates, swizzle_for_reads, unswizzled};
pub use ring_slots::{RingSlot, RingSlots};
pub use scratch::{MAILBOX_SLOT_BYTES, scratch_need, uses_scratch};
pub use stages::{MOST_STAGES, most_store_bytes, stages, stages_that_fit};
pub use views::{BufferView, Part, Views};
