//! The operations, and what each means.

use std::sync::Arc;

use super::{FunctionId, SiteId, StorageId};

/// Result types are those of the instruction's result values.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    Unary(Unary),
    Binary(Binary),
    /// `a * b + c`, rounded once.
    Fma,
    Compare(Compare),
    Cast(Cast),
    /// A condition, and the values for true and false.
    Select,
    /// An address and an I64, which counts steps of this many bytes. The result stays inside the allocation if used.
    Offset(u64),
    /// A signed index and the extent of an axis, of one type. A negative index counts from the end. With a site, one
    /// that is still out of range faults, showing the index as given and then any further arguments.
    Index(Option<SiteId>),
    /// As [`Op::Index`], for an unsigned index. The result is the index.
    UnsignedIndex(SiteId),
    /// A condition, then values to show, as [`super::Exit::Fault`] has them. Faults unless the condition holds.
    Check(SiteId),
    /// From an address. `align` may be less than the size of the type.
    Load {
        align: u64,
    },
    /// An address, then the value.
    Store {
        align: u64,
    },
    /// To the first address from the second. They are equal, or do not overlap.
    Copy {
        size: u64,
        align: u64,
    },
    /// A load that sees other threads' stores, as the first step of a loop around [`Op::CompareAndSwap`].
    LoadVolatile,
    /// An address and an operand. Gives the old value. Relaxed, at the scope of the device.
    Atomic(Atomic),
    /// An address, the expected integer and the new one. Gives the old value.
    CompareAndSwap,
    Address(StorageId),
    /// Gives an I32.
    Read(Register),
    /// An LLVM intrinsic, by its full name. LLVM knows its effects.
    Intrinsic(&'static str),
    /// A function of libdevice, by its symbol. It touches no memory but through its pointer arguments.
    Libdevice(&'static str),
    /// Inline PTX. `$0`, `$1` and so on are the results and then the arguments, in registers that suit their types.
    Assembly(Arc<str>, Effect),
    Call(FunctionId),
    /// A function that the loader links in. Several results come back as one structure.
    External(Arc<str>),
    /// `vprintf` with this format. Arguments are I64, F64 or Ptr, and at most 32.
    Print(Arc<str>),
    /// Waits for the whole grid, and orders its memory accesses. A checked launch leaves the wait when cancelled.
    GridSync,
    /// Marks one turn of a long loop, or as many as an I32 constant says. About every thousandth ends the thread if
    /// the launch was cancelled.
    Poll,
    /// Marks the start of a recursive function. Faults past [`crate::fault::MAX_RECURSION`] nested ones.
    Descend(SiteId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Unary {
    /// The most negative integer is its own absolute value.
    Abs,
    Popcount,
    /// Both counts give the width for zero.
    LeadingZeros,
    TrailingZeros,
    ReverseBits,
    FNeg,
    FAbs,
    /// Correctly rounded, for F32 and F64.
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    /// To the nearest whole number, ties to even.
    Rint,
}

/// Both operands and the result have one type. Integers wrap unless stated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Binary {
    Add,
    /// The step of a loop's counter. Where it would overflow as a signed number, the result is never used.
    Advance,
    Sub,
    SSubSaturating,
    USubSaturating,
    Mul,
    /// Python's `//` and `%` on signed integers. As in Numba, a zero divisor gives 0, and so does `MIN // -1`.
    FloorDiv,
    FloorMod,
    /// A zero divisor gives 0.
    UDiv,
    URem,
    And,
    Or,
    Xor,
    /// As in PTX, a shift's count is its low 32 bits, unsigned, and is clamped to the width.
    Shl,
    LShr,
    AShr,
    SMin,
    SMax,
    UMin,
    UMax,
    /// These three may fuse if the function's options allow contraction. Otherwise each rounds.
    FAdd,
    FSub,
    FMul,
    /// Correctly rounded, for F32 and F64.
    FDiv,
    /// These two pass over a NaN.
    FMin,
    FMax,
    CopySign,
}

/// Of the float comparisons, `FNe` alone holds for a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Compare {
    Eq,
    Ne,
    SLt,
    SLe,
    ULt,
    ULe,
    FEq,
    FNe,
    FLt,
    FLe,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Cast {
    ZeroExtend,
    SignExtend,
    Truncate,
    /// Between float types, to the nearest.
    Resize,
    FromSigned,
    FromUnsigned,
    /// Toward zero. Out of range they give what PTX's `cvt.rzi` does: to at least 16 bits, and then truncated.
    ToSigned,
    ToUnsigned,
    /// The same bits as another type of that width, addresses included.
    Bits,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Atomic {
    Add,
    FAdd,
    And,
    Or,
    Xor,
    Exchange,
    SMin,
    SMax,
    UMin,
    UMax,
    /// PTX's `inc` and `dec`, which wrap at the operand. For I32 only.
    Increment,
    Decrement,
}

/// A special register. The axis counts from 0 for x.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Register {
    ThreadIdx(u8),
    BlockIdx(u8),
    BlockDim(u8),
    GridDim(u8),
    Lane,
    LanesBelow,
    DynamicSharedBytes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Effect {
    /// The results depend on the arguments alone.
    None,
    /// It may read or write any memory.
    Memory,
}

impl Register {
    /// The least and the greatest value that it has on any GPU.
    pub fn bounds(self) -> (u32, u32) {
        let threads = |axis| if axis == 2 { 64 } else { 1024 };
        let blocks = |axis| if axis == 0 { i32::MAX as u32 } else { 65535 };
        match self {
            Register::ThreadIdx(axis) => (0, threads(axis) - 1),
            Register::BlockIdx(axis) => (0, blocks(axis) - 1),
            Register::BlockDim(axis) => (1, threads(axis)),
            Register::GridDim(axis) => (1, blocks(axis)),
            Register::Lane => (0, 31),
            Register::LanesBelow | Register::DynamicSharedBytes => (0, i32::MAX as u32),
        }
    }
}
