//! Each plan that the algebra makes is carried out here, position by position.

use dotile_layout::{Distributed, Padding, Route, Shape, Shared, apply};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const LANE_BITS: usize = 3;

/// Any layout of 8x8 on 8 lanes and 2 warps, with up to two copying bits.
fn distributed() -> impl Strategy<Value = Distributed> {
    (0..3usize).prop_flat_map(|copies| {
        let bases: Vec<u32> = (0..6).map(|bit| 1 << bit).chain(vec![0; copies]).collect();
        Just(bases).prop_shuffle().prop_map(|bases| Distributed {
            shape: Shape::new(&[8, 8]).unwrap(),
            warp: bases[..1].to_vec(),
            lane: bases[1..=LANE_BITS].to_vec(),
            register: bases[LANE_BITS + 1..].to_vec(),
        })
    })
}

fn held(layout: &Distributed, register: u32, thread: u32) -> u32 {
    apply(&layout.register, register) ^ apply(&layout.thread(), thread)
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), cases: 2000, failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_route_delivers_every_element(from in distributed(), to in distributed()) {
        let route = from.route_to(&to);
        for thread in 0..16u32 {
            for register in 0..to.registers() as u32 {
                let got = match &route {
                    Route::Rename(sources) => held(&from, sources[register as usize] as u32, thread),
                    Route::Shuffle(plan) => {
                        let round = plan.rounds[(register ^ apply(&plan.keep_swap, thread)) as usize];
                        let sender = thread & 8 | round.lane ^ apply(&plan.source_lane, thread);
                        held(&from, round.register as u32 ^ apply(&plan.send_swap, sender), sender)
                    }
                    Route::SharedMemory => continue,
                };
                prop_assert_eq!(got, held(&to, register, thread));
            }
        }
    }

    #[test]
    fn a_permutation_within_warps_avoids_shared_memory(order in Just(vec![1u32, 2, 4, 8, 16]).prop_shuffle()) {
        let layout = |bases: &[u32]| Distributed {
            shape: Shape::new(&[8, 8]).unwrap(),
            lane: bases[..3].to_vec(),
            register: bases[3..].to_vec(),
            warp: vec![32],
        };
        prop_assert_ne!(layout(&[1, 2, 4, 8, 16]).route_to(&layout(&order)), Route::SharedMemory);
    }

    #[test]
    fn a_wide_access_finds_its_elements(tensor in distributed(), twists in [0..8u32, 0..8u32, 0..8u32], pad in 0..3u32) {
        let offset = vec![1, 2, 4, 8 ^ twists[0], 16 ^ twists[1], 32 ^ twists[2]];
        let padding = vec![Padding { interval: 16, padding: 1 << pad }];
        let buffer = Shared { shape: tensor.shape.clone(), offset, padding };
        let access = buffer.access(&tensor, 8, 0);
        for thread in 0..16 {
            for (first, registers) in access.accesses() {
                let start = first ^ apply(&access.thread, thread);
                prop_assert_eq!(buffer.padded(start.into()) % registers.len() as u64, 0);
                for (place, register) in registers.into_iter().enumerate() {
                    prop_assert_eq!(apply(&buffer.offset, start + place as u32), held(&tensor, register as u32, thread));
                }
            }
        }
    }

    #[test]
    fn a_slice_holds_the_moved_elements(whole in distributed(), rows in 0..3u32, offset in 0..8u32) {
        let rows = 1 << rows;
        prop_assume!(offset + rows <= 8);
        let part = whole.resized(&Shape::new(&[rows.into(), 8]).unwrap());
        if let Some(registers) = whole.slice_registers(&part, &[offset, 0]) {
            for (register, source) in registers.into_iter().enumerate() {
                for thread in 0..16 {
                    prop_assert_eq!(held(&part, register as u32, thread) + 8 * offset, held(&whole, source as u32, thread));
                }
            }
        }
    }
}
