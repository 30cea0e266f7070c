//! How the indexes of a warp's 32 lanes lie, worked out once for all the accesses that use them.
//!
//! A survey ignores the mask, so that it can be shared and hoisted. What idle lanes hold can make an access slow, but
//! never wrong.

use super::access::{INDEX, SHAPE};
use super::lanes::{CHUNK, CHUNKS, LANES, Lane, chunk_of, for_type};
use super::vector::{Vector, reduce, vectors_of};
use super::{Handlers, NEXT, Op, Registers, Slot, Step, handlers};
use crate::ir::Index;
use crate::run::Context;

/// The step of indexes that have none.
pub const IRREGULAR: i64 = i64::MIN;

/// It lies in a 64-bit register.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Shape {
    /// From `lowest`, where the step is irregular.
    pub offsets: [u32; LANES],
    pub lowest: i64,
    pub highest: i64,
    /// Every power of two that divides this divides all the distances between indexes.
    pub spacing: i64,
    /// From each lane to the next, and lane 0's index where there is such a step.
    pub step: i64,
    pub first: i64,
    /// Where the step is irregular: the step within each run of eight lanes, as in a block that is 8 or 16 wide.
    pub row_step: i64,
    /// How far a cursor has moved since its register was last written.
    pub moved: i64,
}

pub fn survey(index: Index) -> Handlers {
    match index {
        Index::Signed => handlers!(|op, registers, _| {
            let (slot, sign) = (op.sources[0], Vector::<AVX2>::splat(1 << 31));
            let keys = vectors_of!(|chunk| Vector(registers.chunk(slot, chunk)).xor(sign));
            describe(registers, op.result, i32::MIN.into(), keys)
        }),
        Index::Unsigned => handlers!(|op, registers, _| {
            let keys = vectors_of!(|chunk| Vector::<AVX2>(registers.chunk(op.sources[0], chunk)));
            describe(registers, op.result, 0, keys)
        }),
        Index::Wide => handlers!(|op, registers, _| {
            let slot = op.sources[0];
            let upper = registers.lane::<u64>(slot, 0) >> 32;
            let [a, b, c, d] = vectors_of!(|chunk| {
                Vector::<AVX2>::halves::<true>(registers.chunk(slot, chunk)).xor(Vector::splat(upper as u32))
            });
            if !a.or(b).or(c.or(d)).is_zero() {
                // SAFETY: nothing else refers to the result.
                let shape = unsafe { &mut *registers.shape(op.result) };
                // No region holds this.
                (shape.lowest, shape.highest, shape.moved) = (i64::MIN, i64::MAX, 0);
                return NEXT;
            }
            let keys = vectors_of!(|chunk| Vector::<AVX2>::halves::<false>(registers.chunk(slot, chunk)));
            describe(registers, op.result, (upper << 32) as i64, keys)
        }),
    }
}

/// Moves a cursor's shape by a step that all lanes share.
pub fn advance(op: &Op, registers: Registers, _: &mut Context<'_>) -> Step {
    let step = registers.lane::<u64>(op.sources[0], 0).cast_signed();
    // SAFETY: nothing else refers to the result.
    let shape = unsafe { &mut *registers.shape(op.result) };
    (shape.first, shape.moved) = (shape.first.wrapping_add(step), shape.moved.wrapping_add(step));
    (shape.lowest, shape.highest) = match (shape.lowest.checked_add(step), shape.highest.checked_add(step)) {
        (Some(lowest), Some(highest)) => (lowest, highest),
        _ => (i64::MIN, i64::MAX),
    };
    NEXT
}

/// Brings a cursor's register up to its shape, before some of its lanes are written.
pub fn catch_up() -> Handlers {
    handlers!(|op, registers, _| {
        // SAFETY: nothing else refers to the shape.
        let (cursor, moved) = (op.result, std::mem::take(unsafe { &mut (*registers.shape(op.sources[0])).moved }));
        for chunk in 0..if moved == 0 { 0 } else { CHUNKS } {
            let lanes = registers.chunk::<u64>(cursor, chunk);
            registers.set_chunk(cursor, chunk, chunk_of!(|lane| lanes[lane].wrapping_add_signed(moved)));
        }
        NEXT
    })
}

/// Those of an access's lanes.
pub fn indexes(index: Index, op: &Op, registers: Registers) -> [i64; LANES] {
    fn widened<T: Lane + Into<i64>>(word: T::Word) -> i64 {
        T::from_word(word).into()
    }
    // SAFETY: a survey has filled this register.
    let (slot, moved) = (op.sources[INDEX], unsafe { (*registers.shape(op.sources[SHAPE])).moved });
    for_type!(index, { Index::Signed => i32, Index::Unsigned => u32, Index::Wide => i64 }, {
        std::array::from_fn(|lane| widened::<T>(registers.lane(slot, lane)).wrapping_add(moved))
    })
}

/// Each lane's index is `origin` plus its key.
#[inline(always)]
fn describe<const AVX2: bool>(registers: Registers, result: Slot, origin: i64, keys: [Vector<AVX2>; CHUNKS]) -> Step {
    // SAFETY: nothing else refers to the result.
    let shape = unsafe { &mut *registers.shape(result) };
    shape.moved = 0;
    let index = |key: u32| origin + i64::from(key);
    let (first, last) = (index(keys[0].0[0]), index(keys[CHUNKS - 1].0[CHUNK - 1]));
    let step = index(keys[0].0[1]) - first;
    let ramp = Vector::LANE_NUMBERS.times(Vector::splat(step as u32));
    // Where a row has this step, these are all its first key.
    let starts = vectors_of!(|chunk| keys[chunk].minus(ramp));
    // This also rules out keys that wrap around.
    if last - first == step * (LANES as i64 - 1) {
        let [a, b, c, d] = vectors_of!(|chunk| {
            starts[chunk].xor(Vector::splat(keys[0].0[0].wrapping_add((step * (chunk * CHUNK) as i64) as u32)))
        });
        if a.or(b).or(c.or(d)).is_zero() {
            (shape.lowest, shape.highest) = (first.min(last), first.max(last));
            (shape.spacing, shape.step, shape.first) = (step, step, first);
            return NEXT;
        }
    }
    let (least, most) = (reduce!(keys, min), reduce!(keys, max).0[0]);
    let offsets = vectors_of!(|chunk| keys[chunk].minus(least));
    let [a, b, c, d] = vectors_of!(|chunk| starts[chunk].xor(starts[chunk].permute(Vector::splat(0))));
    // A row could wrap around only among keys that are far apart.
    let in_rows = a.or(b).or(c.or(d)).is_zero() && most - least.0[0] < 1 << 31;
    shape.offsets.as_chunks_mut().0.copy_from_slice(&vectors_of!(|chunk| offsets[chunk].0));
    (shape.lowest, shape.highest) = (index(least.0[0]), index(most));
    (shape.spacing, shape.step) = (reduce!(offsets, or).0[0].into(), IRREGULAR);
    shape.row_step = if in_rows { step } else { IRREGULAR };
    NEXT
}
