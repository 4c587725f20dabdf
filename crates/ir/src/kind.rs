//! Every op that Dotile knows, so that its name is spelled once.

macro_rules! kinds {
    ($($kind:ident = $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Kind { $($kind,)* Other }

        impl Kind {
            pub fn name(self) -> &'static str {
                match self { $(Self::$kind => $name,)* Self::Other => "" }
            }

            pub(crate) fn from_name(name: &str) -> Self {
                match name { $($name => Self::$kind,)* _ => Self::Other }
            }
        }
    };
}

with_own_ops!(kinds! {
    Module = "builtin.module", Poison = "ub.poison", Assume = "llvm.intr.assume",
    For = "scf.for", If = "scf.if", While = "scf.while", Condition = "scf.condition", Yield = "scf.yield",
    ExecuteRegion = "scf.execute_region",
    Br = "cf.br", CondBr = "cf.cond_br",
    Constant = "arith.constant", AddI = "arith.addi", SubI = "arith.subi", MulI = "arith.muli", DivSI = "arith.divsi",
    DivUI = "arith.divui", CeilDivSI = "arith.ceildivsi", CeilDivUI = "arith.ceildivui",
    FloorDivSI = "arith.floordivsi", RemSI = "arith.remsi", RemUI = "arith.remui", AndI = "arith.andi",
    OrI = "arith.ori", XOrI = "arith.xori", ShLI = "arith.shli", ShRSI = "arith.shrsi", ShRUI = "arith.shrui",
    MinSI = "arith.minsi", MaxSI = "arith.maxsi", MinUI = "arith.minui", MaxUI = "arith.maxui",
    AddUIExtended = "arith.addui_extended", MulSIExtended = "arith.mulsi_extended",
    MulUIExtended = "arith.mului_extended", CmpI = "arith.cmpi", Select = "arith.select", ExtSI = "arith.extsi",
    ExtUI = "arith.extui", TruncI = "arith.trunci", IndexCast = "arith.index_cast",
    IndexCastUI = "arith.index_castui", AddF = "arith.addf", SubF = "arith.subf", MulF = "arith.mulf",
    DivF = "arith.divf", RemF = "arith.remf", NegF = "arith.negf", MinNumF = "arith.minnumf",
    MaxNumF = "arith.maxnumf", MinimumF = "arith.minimumf", MaximumF = "arith.maximumf", CmpF = "arith.cmpf",
    ExtF = "arith.extf", TruncF = "arith.truncf", SIToFP = "arith.sitofp", UIToFP = "arith.uitofp",
    FPToSI = "arith.fptosi", FPToUI = "arith.fptoui", ArithBitcast = "arith.bitcast",
    AbsF = "math.absf", AbsI = "math.absi", Ceil = "math.ceil", Floor = "math.floor", Round = "math.round",
    RoundEven = "math.roundeven", Trunc = "math.trunc", CopySign = "math.copysign", Fma = "math.fma",
    Sqrt = "math.sqrt", Rsqrt = "math.rsqrt", Cbrt = "math.cbrt", Exp = "math.exp", Exp2 = "math.exp2",
    ExpM1 = "math.expm1", Log = "math.log", Log2 = "math.log2", Log10 = "math.log10", Log1p = "math.log1p",
    PowF = "math.powf", Sin = "math.sin", Cos = "math.cos", Tan = "math.tan", Atan = "math.atan", Sinh = "math.sinh",
    Cosh = "math.cosh", Tanh = "math.tanh", Erf = "math.erf", Erfc = "math.erfc", IsNan = "math.isnan",
    IsInf = "math.isinf", IsFinite = "math.isfinite", Ctlz = "math.ctlz", Cttz = "math.cttz", CtPop = "math.ctpop",
    CallIntrinsic = "llvm.call_intrinsic",
});

impl Kind {
    /// Whether each element of the result depends only on the same element of each operand.
    pub fn is_elementwise(self) -> bool {
        use Kind::*;
        let name = self.name();
        (name.starts_with("arith.") || name.starts_with("math.")) && self != Constant
            || matches!(self, AddPtr | Bitcast | IntToPtr | PtrToInt | FpToFp | ClampF | ExternElementwise)
            || matches!(self, PreciseSqrt | PreciseDivF | ApproxDivF | MulHiUI)
    }

    /// Whether the result has the elements of the only operand, under another layout or order of dimensions.
    pub fn only_moves_elements(self) -> bool {
        matches!(self, Self::ConvertLayout | Self::InThreadTranspose | Self::Trans)
    }

    /// Whether the result is a view of the buffer that the first operand views.
    pub fn is_memdesc_view(self) -> bool {
        use Kind::*;
        matches!(self, MemDescIndex | MemDescSubslice | MemDescTrans | MemDescReshape | MemDescReinterpret)
    }

    /// Whether every wave of the workgroup meets here.
    pub fn is_barrier(self) -> bool {
        matches!(self, Self::Barrier | Self::GpuBarrier | Self::SBarrier)
    }
}
