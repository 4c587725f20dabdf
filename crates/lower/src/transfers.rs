//! How the lowering will move an op's data, from the plans that it follows.

use crate::analysis::{Alignment, LdsPlan, WidthLimit};
use crate::axis_plan::between_warps;
use crate::exchange::{Exchange, WIDEST_BYTES};
use crate::global_plan::{Atomic, GlobalOp};
use crate::shared_plan::{plain_access, transposed_read};
use crate::to_llvm::{copied_type, direct_plan};
use dotile_ir::{Kind, Op, Result, Type, ops};
use dotile_layout::{Distributed, Route, Shared, SharedAccess, apply};
use dotile_target::{LdsOp, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Way {
    GlobalRead,
    GlobalWrite,
    GlobalAtomic,
    /// From global to shared memory, not through registers.
    DirectCopy,
    LdsRead,
    TransposingLdsRead,
    LdsWrite,
    /// Through scratch space, in a pattern of the op's own.
    Scratch,
    Shuffle,
    /// No instruction at all.
    Rename,
}

/// What keeps an access from being wider.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Limit {
    Instruction,
    /// A thread does not hold the next element.
    Layout,
    Contiguity,
    Alignment,
    Mask,
    /// A thread has more elements, but they do not lie next in the buffer.
    BufferLayout,
    Padding,
}

/// Accesses of one kind that a thread makes for one op.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Transfer {
    pub way: Way,
    pub accesses: Option<Accesses>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Accesses {
    pub count: usize,
    /// For each lane.
    pub bytes: u32,
    pub limit: Limit,
    /// In shared memory: how many times longer than the least possible the worst of them takes.
    pub conflict_ways: Option<u32>,
}

/// The analyses of one function, whose dots have been lowered.
pub struct Transfers {
    alignment: Alignment,
    pub lds: LdsPlan,
    target: Target,
}

impl Transfers {
    pub fn new(function: Op, target: Target) -> Result<Self> {
        Ok(Self { alignment: Alignment::analyze(function), lds: LdsPlan::new(function, target)?, target })
    }

    /// Empty for an op that moves no data.
    pub fn of(&self, op: Op) -> Result<Vec<Transfer>> {
        if let Some(access) = GlobalOp::of(op) {
            return self.global(op, &access);
        }
        Ok(match op.kind() {
            Kind::LocalAlloc => match ops::LocalAlloc(op).src() {
                Some(source) => vec![self.plain(Way::LdsWrite, source.ty(), op.result(0).ty())?],
                None => vec![],
            },
            Kind::LocalStore => vec![self.plain(Way::LdsWrite, op.operand(0).ty(), op.operand(1).ty())?],
            Kind::LocalLoad => vec![self.local_load(op.result(0).ty(), op.operand(0).ty())?],
            Kind::ConvertLayout => {
                let (from, to) = (op.operand(0).ty().layout()?, op.result(0).ty().layout()?);
                match from.route_to(&to) {
                    Route::Rename(_) => vec![Transfer { way: Way::Rename, accesses: None }],
                    Route::Shuffle(_) => vec![Transfer { way: Way::Shuffle, accesses: None }],
                    Route::SharedMemory => self.exchange(op, &from, &to),
                }
            }
            Kind::Reduce | Kind::Scan if op.operand_count() == 1 => {
                between_warps(op)?.map(|[from, to]| self.exchange(op, &from, &to)).unwrap_or_default()
            }
            Kind::AtomicRmw
            | Kind::AtomicCas
            | Kind::AtomicLoad
            | Kind::AtomicStore
            | Kind::BufferAtomicRmw
            | Kind::BufferAtomicCas => {
                let atomic = Atomic::new(op);
                vec![self.in_memory(Way::GlobalAtomic, &atomic.access, atomic.widest_bytes(self.target))?]
            }
            _ if self.lds.buffer(op).is_some() => vec![Transfer { way: Way::Scratch, accesses: None }],
            _ => vec![],
        })
    }

    fn global(&self, op: Op, access: &GlobalOp) -> Result<Vec<Transfer>> {
        let way = if access.value.is_some() { Way::GlobalWrite } else { Way::GlobalRead };
        let own = self.in_memory(way, access, GlobalOp::WIDEST_BYTES)?;
        let Some(view) = access.destination.map(|destination| destination.ty()) else { return Ok(vec![own]) };
        let Some(plan) = direct_plan(op, &self.alignment, self.target)? else {
            return Ok(vec![own, self.plain(Way::LdsWrite, copied_type(access), view)?]);
        };
        let mut copy = self.in_lds(Way::DirectCopy, &plan, view.element_bytes(), Some(&*view.shared_layout()?));
        if let Some((copy, own)) = copy.accesses.as_mut().zip(own.accesses) {
            copy.limit = if own.bytes == copy.bytes { own.limit } else { Limit::Instruction };
            // An AMD wave fills one unbroken stretch.
            copy.conflict_ways = if self.target.is_amd() { Some(1) } else { copy.conflict_ways };
        }
        Ok(vec![copy])
    }

    fn in_memory(&self, way: Way, access: &GlobalOp, widest_bytes: u32) -> Result<Transfer> {
        let plan = access.plan(&self.alignment, widest_bytes)?;
        let limit = match plan.limit {
            WidthLimit::Instruction => Limit::Instruction,
            WidthLimit::Layout => Limit::Layout,
            WidthLimit::Contiguity => Limit::Contiguity,
            WidthLimit::Alignment => Limit::Alignment,
            WidthLimit::Mask => Limit::Mask,
        };
        let bytes = plan.groups[0].len() as u32 * copied_type(access).element_bytes();
        Ok(Transfer { way, accesses: Some(Accesses { count: plan.groups.len(), bytes, limit, conflict_ways: None }) })
    }

    fn local_load(&self, tensor: Type, view: Type) -> Result<Transfer> {
        match transposed_read(tensor, view, self.target)? {
            Some(access) => {
                Ok(self.in_lds(Way::TransposingLdsRead, &access, tensor.element_bytes(), Some(&*view.shared_layout()?)))
            }
            None => self.plain(Way::LdsRead, tensor, view),
        }
    }

    fn plain(&self, way: Way, tensor: Type, view: Type) -> Result<Transfer> {
        Ok(self.in_lds(way, &plain_access(tensor, view)?, tensor.element_bytes(), Some(&*view.shared_layout()?)))
    }

    fn exchange(&self, op: Op, from: &Distributed, to: &Distributed) -> Vec<Transfer> {
        let bytes = op.operand(0).ty().element_bytes();
        let budget = self.lds.buffer(op).map_or(bytes, |buffer| buffer.size);
        let Exchange { write, read, round_shift, .. } = Exchange::new(from, to, bytes, budget, self.target);
        let within_a_round = |mut access: SharedAccess| {
            access.thread.iter_mut().for_each(|offset| *offset %= 1 << round_shift);
            access
        };
        let sides = [(Way::LdsWrite, write), (Way::LdsRead, read)];
        sides.map(|(way, access)| self.in_lds(way, &within_a_round(access), bytes, None)).into()
    }

    fn in_lds(&self, way: Way, access: &SharedAccess, element_bytes: u32, buffer: Option<&Shared>) -> Transfer {
        let (accesses, width) = (access.accesses(), access.width() as u32);
        let bytes = width * element_bytes;
        let padded = buffer.filter(|buffer| !buffer.padding.is_empty());
        let limit = match padded {
            _ if bytes == WIDEST_BYTES || way == Way::TransposingLdsRead => Limit::Instruction,
            _ if accesses.len() == 1 => Limit::Layout,
            Some(buffer) if buffer.padding.iter().any(|pair| pair.interval.min(pair.padding) == width) => {
                Limit::Padding
            }
            _ => Limit::BufferLayout,
        };
        let op = if matches!(way, Way::LdsRead | Way::TransposingLdsRead) { LdsOp::Read } else { LdsOp::Write };
        let ways = match padded {
            None => {
                access.conflict_ways(element_bytes, &self.target.lds_lane_group(op, bytes), self.target.lds_banks())
            }
            // Padding is not linear, so each access of each warp has its own pattern.
            Some(buffer) => {
                let warps = (0..1 << access.thread.len()).step_by(self.target.wave_size() as usize);
                let starts =
                    warps.flat_map(|warp| accesses.iter().map(move |(offset, _)| offset ^ apply(&access.thread, warp)));
                let address = |offset: u32| buffer.padded(offset.into()) * u64::from(element_bytes);
                let ways = |start: u32| {
                    self.target.lds_conflict_ways(op, bytes, |lane| address(start ^ apply(&access.thread, lane)))
                };
                starts.map(ways).max().unwrap_or(1)
            }
        };
        Transfer { way, accesses: Some(Accesses { count: accesses.len(), bytes, limit, conflict_ways: Some(ways) }) }
    }
}
