//! Registers of 32 lanes, and pure functions of them.
//!
//! Handlers work on eight lanes at a time, which the compiler turns into one or two AVX2 instructions. They write
//! every lane: where that would harm an idle lane, the planner has them write a scratch register and blends it in.

use std::ops::BitOr;

use super::shape::Shape;
use super::{Handlers, NEXT, Op, ScalarFn, Step, handlers};
use crate::ir::Width;
use crate::run::Context;

pub const LANES: usize = 32;
pub const CHUNK: usize = 8;
pub const CHUNKS: usize = LANES / CHUNK;

/// A register's byte offset in a warp's register file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Slot(pub u32);

impl Slot {
    /// Its indexes in the register file.
    pub fn lines(self, width: Width) -> std::ops::Range<usize> {
        let first = self.0 as usize / size_of::<Line>();
        first..first + (1 << width as usize)
    }
}

/// The unit of a register file: one 32-bit register.
#[derive(Clone, Copy)]
#[repr(C, align(128))]
pub struct Line(pub [u32; LANES]);

#[derive(Clone, Copy)]
pub struct Registers(*mut u8);

impl Registers {
    /// # Safety
    /// While the result is in use, nothing else may touch `file`, and it must hold 256 bytes at every slot used.
    pub unsafe fn new(file: &mut [Line]) -> Self {
        Self(file.as_mut_ptr().cast())
    }

    #[inline(always)]
    fn pointer<T: Word>(self, slot: Slot, lane: usize) -> *mut T {
        self.0.wrapping_add(slot.0 as usize).cast::<T>().wrapping_add(lane % LANES)
    }

    #[inline(always)]
    pub fn chunk<T: Word>(self, slot: Slot, chunk: usize) -> [T; CHUNK] {
        // SAFETY: inside the slot, by the promise made to `new`.
        unsafe { *self.pointer::<T>(slot, chunk * CHUNK).cast() }
    }

    #[inline(always)]
    pub fn set_chunk<T: Word>(self, slot: Slot, chunk: usize, values: [T; CHUNK]) {
        // SAFETY: inside the slot, by the promise made to `new`.
        unsafe { *self.pointer::<T>(slot, chunk * CHUNK).cast() = values }
    }

    #[inline(always)]
    pub fn lane<T: Word>(self, slot: Slot, lane: usize) -> T {
        // SAFETY: inside the slot, by the promise made to `new`.
        unsafe { *self.pointer(slot, lane) }
    }

    #[inline(always)]
    pub fn set_lane<T: Word>(self, slot: Slot, lane: usize, value: T) {
        // SAFETY: inside the slot, by the promise made to `new`.
        unsafe { *self.pointer(slot, lane) = value }
    }

    #[inline(always)]
    pub fn set_all<T: Word>(self, slot: Slot, values: [T; LANES]) {
        // SAFETY: inside the slot, by the promise made to `new`.
        unsafe { *self.pointer::<T>(slot, 0).cast() = values }
    }

    #[inline(always)]
    pub fn shape(self, slot: Slot) -> *mut Shape {
        const { assert!(size_of::<Shape>() <= size_of::<[u64; LANES]>()) };
        self.pointer::<u64>(slot, 0).cast()
    }

    #[inline(always)]
    pub fn fill<T: Word>(self, slot: Slot, value: T) {
        for chunk in 0..CHUNKS {
            self.set_chunk(slot, chunk, [value; CHUNK]);
        }
    }

    #[inline(always)]
    pub fn get(self, slot: Slot, width: Width, lane: usize) -> u64 {
        match width {
            Width::Narrow => self.lane::<u32>(slot, lane).into(),
            Width::Wide => self.lane(slot, lane),
        }
    }

    #[inline(always)]
    pub fn set(self, slot: Slot, width: Width, lane: usize, value: u64) {
        match width {
            Width::Narrow => self.set_lane(slot, lane, value as u32),
            Width::Wide => self.set_lane(slot, lane, value),
        }
    }
}

/// An unsigned integer, as a register or memory holds it.
pub trait Word: Copy + Default + Eq + Into<u64> + BitOr<Output = Self> {
    fn truncate(bits: u64) -> Self;
    /// It wraps around.
    fn plus(self, other: Self) -> Self;
}

/// A way to read a register's bits.
pub trait Lane: Copy {
    type Word: Word;
    const WIDTH: Width = if size_of::<Self::Word>() == 8 { Width::Wide } else { Width::Narrow };
    fn from_word(word: Self::Word) -> Self;
    fn to_word(self) -> Self::Word;
}

macro_rules! words {
    ($($ty:ty),*) => {$(
        impl Word for $ty {
            #[inline(always)]
            fn truncate(bits: u64) -> Self {
                bits as $ty
            }
            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }

        }
    )*};
}
words!(u8, u16, u32, u64);

macro_rules! lanes {
    ($($ty:ty: $word:ty, |$a:ident| $from:expr, $to:expr;)*) => {$(
        impl Lane for $ty {
            type Word = $word;
            #[inline(always)]
            fn from_word($a: $word) -> Self {
                $from
            }
            #[inline(always)]
            fn to_word(self) -> $word {
                let $a = self;
                $to
            }
        }
    )*};
}
lanes! {
    u8: u32, |a| a as u8, a.into();
    u16: u32, |a| a as u16, a.into();
    u32: u32, |a| a, a;
    u64: u64, |a| a, a;
    i32: u32, |a| a as i32, a as u32;
    i64: u64, |a| a as i64, a as u64;
    f32: u32, |a| f32::from_bits(a), a.to_bits();
    f64: u64, |a| f64::from_bits(a), a.to_bits();
    bool: u32, |a| (a as i32) < 0, u32::from(a).wrapping_neg();
}

/// Builds a chunk from an expression of its lane. Unlike `array::from_fn`, it is always inlined.
macro_rules! chunk_of {
    (|$lane:ident| $value:expr) => {{
        let mut values = [Default::default(); $crate::ops::lanes::CHUNK];
        let mut $lane = 0;
        while $lane < $crate::ops::lanes::CHUNK {
            values[$lane] = $value;
            $lane += 1;
        }
        values
    }};
}
pub(crate) use chunk_of;

/// Handlers that apply a function to every lane. After `;`, a name for [`Op::small`]. With `when`, a faster function
/// serves each chunk in all of whose lanes a condition holds.
macro_rules! lanewise {
    (|$($source:ident: $ty:ty),+| -> $result:ty $body:block when ($condition:expr) $fast:block) => {
        $crate::ops::handlers!(|op, registers, _| {
            use $crate::ops::lanes::{CHUNKS, Lane, chunk_of, is_zero};
            let (result, [$($source,)+ ..]) = (op.result, op.sources);
            for chunk in 0..CHUNKS {
                $(let $source = registers.chunk($source, chunk);)+
                $(let $source = chunk_of!(|lane| <$ty>::from_word($source[lane]));)+
                let exceptions = chunk_of!(|lane| {
                    $(let $source = $source[lane];)+
                    bool::to_word(!$condition)
                });
                if is_zero::<_, AVX2>(exceptions) {
                    let values = chunk_of!(|lane| {
                        $(let $source = $source[lane];)+
                        <$result>::to_word($fast)
                    });
                    registers.set_chunk(result, chunk, values);
                } else {
                    #[inline(never)]
                    fn exact($($source: [$ty; 8]),+) -> [<$result as Lane>::Word; 8] {
                        chunk_of!(|lane| {
                            $(let $source = $source[lane];)+
                            <$result>::to_word($body)
                        })
                    }
                    registers.set_chunk(result, chunk, exact($($source),+));
                }
            }
            $crate::ops::NEXT
        })
    };
    (|$($source:ident: $ty:ty),+ $(; $small:ident)?| -> $result:ty $body:block) => {
        $crate::ops::handlers!(|op, registers, _| {
            use $crate::ops::lanes::{CHUNKS, Lane};
            let (result, [$($source,)+ ..]) = (op.result, op.sources);
            $(let $small = op.small;)?
            for chunk in 0..CHUNKS {
                $(let $source = registers.chunk($source, chunk);)+
                let values = $crate::ops::lanes::chunk_of!(|lane| {
                    $(let $source = <$ty>::from_word($source[lane]);)+
                    <$result>::to_word($body)
                });
                registers.set_chunk(result, chunk, values);
            }
            $crate::ops::NEXT
        })
    };
}
pub(crate) use lanewise;

/// Evaluates an expression with `T` standing for the lane type of whichever pattern matches.
macro_rules! for_type {
    ($value:expr, { $($pattern:pat => $ty:ty),+ }, $body:expr) => {
        match $value {
            $($pattern => {
                type T = $ty;
                $body
            })+
        }
    };
}
pub(crate) use for_type;

/// The lanes of a mask, in order.
#[inline(always)]
pub fn each(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// One bit for each lane whose predicate is true.
#[inline(always)]
pub fn sign_bits<const AVX2: bool>(lanes: [u32; CHUNK]) -> u32 {
    #[cfg(target_arch = "x86_64")]
    if AVX2 {
        use std::arch::x86_64::{__m256, _mm256_movemask_ps};
        // SAFETY: `AVX2` is true only in handlers that are picked where the processor has it.
        return unsafe { _mm256_movemask_ps(std::mem::transmute::<[u32; CHUNK], __m256>(lanes)) } as u32;
    }
    lanes.iter().enumerate().fold(0, |bits, (lane, value)| bits | (value >> 31) << lane)
}

/// The same, of a whole register.
#[inline(always)]
pub fn true_lanes<const AVX2: bool>(registers: Registers, slot: Slot) -> u32 {
    let mut lanes = 0;
    for chunk in 0..CHUNKS {
        lanes |= sign_bits::<AVX2>(registers.chunk(slot, chunk)) << (chunk * CHUNK);
    }
    lanes
}

/// Of 32- or 64-bit lanes.
#[inline(always)]
pub fn is_zero<T: Word, const AVX2: bool>(lanes: [T; CHUNK]) -> bool {
    #[cfg(target_arch = "x86_64")]
    if AVX2 && size_of::<T>() >= 4 {
        use std::arch::x86_64::{__m256i, _mm256_or_si256, _mm256_testz_si256};
        let vectors = lanes.as_ptr().cast::<__m256i>();
        // SAFETY: the lanes fill one vector or two. `AVX2` is true only where the processor has it.
        return unsafe {
            let all = _mm256_or_si256(vectors.read_unaligned(), vectors.add(size_of::<T>() / 8).read_unaligned());
            _mm256_testz_si256(all, all) == 1
        };
    }
    lanes.into_iter().fold(T::default(), |all, lane| all | lane) == T::default()
}

pub fn copy(width: Width) -> Handlers {
    for_type!(width, { Width::Narrow => u32, Width::Wide => u64 }, lanewise!(|a: T| -> T { a }))
}

/// Copies the active lanes only.
pub fn blend(width: Width) -> Handlers {
    for_type!(width, { Width::Narrow => u32, Width::Wide => u64 }, handlers!(|op, registers, cx| {
        let (to, from, mask) = (op.result, op.sources[0], cx.mask);
        for chunk in 0..CHUNKS {
            let (old, new) = (registers.chunk::<T>(to, chunk), registers.chunk::<T>(from, chunk));
            let active = |lane: usize| T::from(mask) & T::from(1u32 << (chunk * CHUNK + lane)) != 0;
            registers.set_chunk(to, chunk, chunk_of!(|lane| if active(lane) { new[lane] } else { old[lane] }));
        }
        NEXT
    }))
}

/// Packs the mode and the widths of a [`scalar`] op: the result's, then the sources'.
pub fn pack_scalar(mode: u32, widths: impl Iterator<Item = Width>) -> u32 {
    widths.enumerate().fold(mode << 8, |packed, (index, width)| packed | u32::from(width == Width::Wide) << index)
}

pub fn packed_width(op: &Op, index: usize) -> Width {
    if op.small >> index & 1 == 1 { Width::Wide } else { Width::Narrow }
}

/// Calls the program's scalar function number [`Op::large`] for each active lane.
pub fn scalar(op: &Op, registers: Registers, cx: &mut Context<'_>) -> Step {
    let function: ScalarFn = cx.program.scalars[op.large as usize];
    for lane in each(cx.mask) {
        let sources = std::array::from_fn(|index| registers.get(op.sources[index], packed_width(op, index + 1), lane));
        registers.set(op.result, packed_width(op, 0), lane, function(sources, op.small >> 8));
    }
    cx.burn(2 * cx.mask.count_ones());
    NEXT
}
