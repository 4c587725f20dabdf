//! Every op that Dotile knows, with its name, its interfaces and its effects, each spelled once.
//!
//! Dotile's own ops declare these in `dialects/`. MLIR's ops cannot, so they are listed here.

use crate::cache::memoized;
use crate::effects::Effects;
use dotile_mlir::Op;
use std::borrow::Cow;

bitflags::bitflags! {
    /// `dialects/Interfaces.td` says what each means.
    #[derive(Clone, Copy)]
    struct Interfaces: u16 {
        const ELEMENTWISE = 1;
        const PERMUTATION = 1 << 1;
        const RENAMING = 1 << 2;
        const VIEW = 1 << 3;
        const DOT = 1 << 4;
        const COMBINING = 1 << 5;
        const BARRIER = 1 << 6;
        const SCHEDULE_HINT = 1 << 7;
        const STRUCTURED = 1 << 8;
        const LOOP = 1 << 9;
        const COMMUTATIVE = 1 << 10;
        const ASYNC_UNIT = 1 << 11;
    }
}

macro_rules! kinds {
    ($([$($interface:ident)*] [$($effect:ident)*] { $($kind:ident = $name:literal,)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Kind { $($($kind,)*)* Other }

        impl Kind {
            pub fn name(self) -> &'static str {
                match self { $($(Self::$kind => $name,)*)* Self::Other => "" }
            }

            pub(crate) fn from_name(name: &str) -> Self {
                match name { $($($name => Self::$kind,)*)* _ => Self::Other }
            }

            fn interfaces(self) -> Interfaces {
                match self {
                    $($(Self::$kind)|* => Interfaces::empty() $(| Interfaces::$interface)*,)*
                    Self::Other => Interfaces::empty(),
                }
            }

            /// Without those of its regions, and whatever its attributes.
            pub(crate) fn declared_effects(self) -> Effects {
                match self { $($(Self::$kind)|* => Effects::empty() $(| Effects::$effect)*,)* Self::Other => Effects::ALL }
            }
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/kinds.rs"));

with_own_ops!(kinds! {
    [] [ALL] { Module = "builtin.module", CallIntrinsic = "llvm.call_intrinsic", }
    [] [] {
        Constant = "arith.constant", Poison = "ub.poison", Assume = "llvm.intr.assume", Condition = "scf.condition",
        Yield = "scf.yield", Br = "cf.br", CondBr = "cf.cond_br",
    }
    [STRUCTURED LOOP] [] { For = "scf.for", While = "scf.while", }
    [STRUCTURED] [] { If = "scf.if", ExecuteRegion = "scf.execute_region", }
    [ELEMENTWISE COMMUTATIVE] [] {
        AddI = "arith.addi", MulI = "arith.muli", AndI = "arith.andi", OrI = "arith.ori", XOrI = "arith.xori",
        MinSI = "arith.minsi", MaxSI = "arith.maxsi", MinUI = "arith.minui", MaxUI = "arith.maxui",
        AddF = "arith.addf", MulF = "arith.mulf", MinNumF = "arith.minnumf", MaxNumF = "arith.maxnumf",
        MinimumF = "arith.minimumf", MaximumF = "arith.maximumf",
    }
    [ELEMENTWISE] [] {
        SubI = "arith.subi", DivSI = "arith.divsi", DivUI = "arith.divui", CeilDivSI = "arith.ceildivsi",
        CeilDivUI = "arith.ceildivui", FloorDivSI = "arith.floordivsi", RemSI = "arith.remsi", RemUI = "arith.remui",
        ShLI = "arith.shli", ShRSI = "arith.shrsi", ShRUI = "arith.shrui", AddUIExtended = "arith.addui_extended",
        MulSIExtended = "arith.mulsi_extended", MulUIExtended = "arith.mului_extended", CmpI = "arith.cmpi",
        Select = "arith.select", ExtSI = "arith.extsi", ExtUI = "arith.extui", TruncI = "arith.trunci",
        IndexCast = "arith.index_cast", IndexCastUI = "arith.index_castui", SubF = "arith.subf", DivF = "arith.divf",
        RemF = "arith.remf", NegF = "arith.negf", CmpF = "arith.cmpf", ExtF = "arith.extf", TruncF = "arith.truncf",
        SIToFP = "arith.sitofp", UIToFP = "arith.uitofp", FPToSI = "arith.fptosi", FPToUI = "arith.fptoui",
        ArithBitcast = "arith.bitcast",
        AbsF = "math.absf", AbsI = "math.absi", Ceil = "math.ceil", Floor = "math.floor", Round = "math.round",
        RoundEven = "math.roundeven", Trunc = "math.trunc", CopySign = "math.copysign", Fma = "math.fma",
        Sqrt = "math.sqrt", Rsqrt = "math.rsqrt", Cbrt = "math.cbrt", Exp = "math.exp", Exp2 = "math.exp2",
        ExpM1 = "math.expm1", Log = "math.log", Log2 = "math.log2", Log10 = "math.log10", Log1p = "math.log1p",
        PowF = "math.powf", FPowI = "math.fpowi", Sin = "math.sin", Cos = "math.cos", Tan = "math.tan",
        Asin = "math.asin", Acos = "math.acos", Atan = "math.atan", Atan2 = "math.atan2", Sinh = "math.sinh",
        Cosh = "math.cosh", Tanh = "math.tanh", Asinh = "math.asinh", Acosh = "math.acosh", Atanh = "math.atanh",
        Erf = "math.erf", Erfc = "math.erfc", IsNan = "math.isnan", IsInf = "math.isinf", IsFinite = "math.isfinite",
        Ctlz = "math.ctlz", Cttz = "math.cttz", CtPop = "math.ctpop",
    }
});

macro_rules! tests_of_interfaces {
    ($($(#[$doc:meta])* $method:ident: $interface:ident,)*) => {
        impl Kind {$(
            $(#[$doc])*
            pub fn $method(self) -> bool {
                self.interfaces().contains(Interfaces::$interface)
            }
        )*}
    };
}

tests_of_interfaces! {
    /// Whether each element of the result depends only on the same element of each operand.
    is_elementwise: ELEMENTWISE,
    /// Whether the result has the elements of the only operand, under another layout or order of dimensions.
    is_permutation: PERMUTATION,
    /// Whether each register of a result is a register of an operand, in the same thread.
    is_renaming: RENAMING,
    /// Whether the result is a view of the buffer that the first operand views.
    is_memdesc_view: VIEW,
    is_dot: DOT,
    /// Whether it is a reduction or a scan.
    is_combining: COMBINING,
    /// Whether every wave of the workgroup meets here.
    is_barrier: BARRIER,
    /// Whether it shows that the kernel's author has chosen the order of the ops in its block.
    is_schedule_hint: SCHEDULE_HINT,
    /// Whether it is an `scf` op with regions.
    is_structured_control_flow: STRUCTURED,
    is_loop: LOOP,
    /// Whether only a target with `async_units` has it.
    needs_async_units: ASYNC_UNIT,
    /// Whether it gives the same bits with its two operands swapped.
    is_commutative: COMMUTATIVE,
}

impl Kind {
    /// Whether it is a dot, or the dot of a warp group.
    pub fn multiplies_matrices(self) -> bool {
        self.is_dot() || self == Self::GroupDot
    }
}

impl From<Kind> for Cow<'static, str> {
    fn from(kind: Kind) -> Self {
        kind.name().into()
    }
}

#[easy_ext::ext(OpKind)]
pub impl Op {
    fn kind(self) -> Kind {
        memoized!(usize => Kind, self.name_id(), || Kind::from_name(&self.name()))
    }

    /// The ops of one kind within this one, in program order. Others may be erased while these are visited.
    fn all(self, kind: Kind) -> Vec<Op> {
        self.walk().into_iter().filter(|op| op.kind() == kind).collect()
    }

    /// Whether it belongs to the LLVM dialect, as what a dot is lowered to does.
    fn is_llvm(self) -> bool {
        memoized!(usize => bool, self.name_id(), || self.name().starts_with("llvm."))
    }

    /// The `scf` loops around it, from the innermost outwards.
    fn loops_around(self) -> Vec<Op> {
        self.ancestors().skip(1).filter(|outer| outer.kind().is_loop()).collect()
    }
}
