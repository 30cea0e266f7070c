//! Chooses the loops that LLVM must unroll completely, whatever its own threshold says.
//!
//! A small local array stays in registers only if the loops that index it are unrolled.

use crate::ir::{BlockId, Function, Instruction, Op};

/// The most instructions that unrolling a nest of loops may give.
const BUDGET: i128 = 4096;
/// About what LLVM unrolls unasked.
const UNASKED: i128 = 400;

/// For each block, whether it heads such a loop. `loops` gives the head of each block's innermost loop, `turns` the
/// most turns of a loop, and `is_small` whether a piece of storage is a local array that registers could hold.
pub(super) fn choose(
    function: &Function,
    loops: &[Option<BlockId>],
    turns: impl Fn(BlockId) -> Option<i128>,
    is_small: &[bool],
) -> Vec<bool> {
    let (is_index, sources) = (indices(function, is_small), function.predecessors());
    let (mut chosen, mut sizes) = (vec![false; loops.len()], vec![0; loops.len()]);
    // A loop's blocks follow its head, so inner loops are settled first.
    for (index, block) in function.blocks.iter().enumerate().rev() {
        let Some(head) = loops[index] else { continue };
        sizes[head.index()] += block.instructions.iter().map(size).sum::<i128>();
        if head.index() != index {
            continue;
        }
        let unrolled = turns(head).map_or(i128::MAX, |turns| turns.saturating_add(1).saturating_mul(sizes[index]));
        chosen[index] = unrolled <= BUDGET && block.parameters.iter().any(|parameter| is_index[parameter.index()]);
        let own = if chosen[index] || unrolled <= UNASKED { unrolled } else { sizes[index] };
        if let Some(outer) = sources[index].first().and_then(|&entry| loops[entry]) {
            sizes[outer.index()] += own;
        }
    }
    chosen
}

/// Roughly the instructions that it becomes.
fn size(instruction: &Instruction) -> i128 {
    match instruction.op {
        Op::Libdevice(_) => 100,
        Op::Call(_) | Op::External(_) | Op::Print(_) | Op::GridSync => 30,
        _ => 1,
    }
}

/// The values from which an address in a small local array is computed.
fn indices(function: &Function, is_small: &[bool]) -> Vec<bool> {
    let (mut is_local, mut is_index) = (vec![false; function.values.len()], vec![false; function.values.len()]);
    for instruction in function.instructions() {
        match instruction.op {
            Op::Address(id) => is_local[instruction.results[0].index()] = is_small[id.index()],
            Op::Offset(_) if is_local[instruction.arguments[0].index()] => {
                is_local[instruction.results[0].index()] = true;
                is_index[instruction.arguments[1].index()] = true;
            }
            _ => {}
        }
    }
    for instruction in function.blocks.iter().rev().flat_map(|block| block.instructions.iter().rev()) {
        let is_arithmetic = instruction.is_harmless() || matches!(instruction.op, Op::Index(_) | Op::UnsignedIndex(_));
        if is_arithmetic && instruction.results.iter().any(|result| is_index[result.index()]) {
            instruction.arguments.iter().for_each(|argument| is_index[argument.index()] = true);
        }
    }
    is_index
}
