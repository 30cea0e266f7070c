//! The ends of basic blocks. While the active lanes agree and pass no other group, they go on without the scheduler.

use super::fused::for_test;
use super::lanes::{CHUNK, CHUNKS, Lane, chunk_of, sign_bits, true_lanes};
use super::{Handlers, LEAVE, Op, Registers, Step, handlers};
use crate::ir::{BlockId, Test, Width};
use crate::run::{Context, Leave};

// An op here keeps its block in `small`, its two targets in `large`, and the steps to them in its last two sources.
pub const THEN: usize = 0;
pub const OTHERWISE: usize = 1;
pub const NOWHERE: BlockId = BlockId::MAX;

pub fn pack_targets(then: BlockId, otherwise: BlockId) -> u64 {
    u64::from(then) | u64::from(otherwise) << 32
}

#[inline(always)]
pub fn target(op: &Op, side: usize) -> BlockId {
    (op.large >> (32 * side)) as BlockId
}

#[inline(always)]
fn go(op: &Op, side: usize, cx: &mut Context<'_>) -> Step {
    let (block, step) = (target(op, side), op.sources[2 + side].0 as i32);
    if step <= 0 {
        cx.fuel += step - 1;
        if cx.fuel <= 0 {
            return cx.stop(Leave::Goto(block));
        }
    }
    if block >= cx.horizon { cx.stop(Leave::Goto(block)) } else { step as Step }
}

#[inline(always)]
fn fork(op: &Op, lanes: u32, cx: &mut Context<'_>) -> Step {
    let taken = lanes & cx.mask;
    if taken == 0 {
        // Keeps this a jump that the processor predicts: with a select, all later ops would wait for the comparison.
        std::hint::black_box(());
        go(op, OTHERWISE, cx)
    } else if taken == cx.mask {
        go(op, THEN, cx)
    } else {
        cx.leave = Leave::Split { from: op.small, taken, then: target(op, THEN), otherwise: target(op, OTHERWISE) };
        LEAVE
    }
}

#[inline]
pub fn jump(op: &Op, _: Registers, cx: &mut Context<'_>) -> Step {
    go(op, THEN, cx)
}

pub fn branch() -> Handlers {
    handlers!(|op, registers, cx| fork(op, true_lanes::<AVX2>(registers, op.sources[0]), cx))
}

pub fn compare_and_branch(test: Test, width: Width) -> Handlers {
    for_test!(
        test,
        width,
        handlers!(|op, registers, cx| {
            let mut lanes = 0;
            for chunk in 0..CHUNKS {
                let (a, b) = (registers.chunk(op.sources[0], chunk), registers.chunk(op.sources[1], chunk));
                let results = chunk_of!(|lane| holds(T::from_word(a[lane]), T::from_word(b[lane])).to_word());
                lanes |= sign_bits::<AVX2>(results) << (chunk * CHUNK);
            }
            fork(op, lanes, cx)
        })
    )
}

/// Leaves the block's end to the scheduler.
#[inline]
pub fn end(op: &Op, _: Registers, cx: &mut Context<'_>) -> Step {
    cx.stop(Leave::End(op.small))
}

pub fn sync(op: &Op, _: Registers, cx: &mut Context<'_>) -> Step {
    cx.stop(Leave::Sync { from: op.small, next: target(op, THEN) })
}

pub fn exit(_: &Op, _: Registers, cx: &mut Context<'_>) -> Step {
    cx.stop(Leave::Exit)
}
