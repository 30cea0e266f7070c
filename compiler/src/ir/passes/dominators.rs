//! The dominator tree, in the order in which passes walk it, and the loops.

use crate::ir::{BlockId, Function};

pub(super) struct Dominators {
    /// Each block comes before those that it dominates, and after those that reach it by a forward edge.
    pub preorder: Vec<BlockId>,
    /// For each block, the stretch of `preorder` that it dominates.
    spans: Vec<std::ops::Range<usize>>,
}

impl Dominators {
    pub fn of(function: &Function) -> Dominators {
        let children = function.dominator_tree(&function.reverse_postorder());
        let mut preorder = Vec::with_capacity(children.len());
        let mut stack = vec![BlockId(0)];
        while let Some(block) = stack.pop() {
            preorder.push(block);
            stack.extend(children[block.index()].iter().rev());
        }
        let mut spans = vec![0..0; children.len()];
        for (position, block) in preorder.iter().enumerate().rev() {
            let end = children[block.index()].last().map_or(position + 1, |last| spans[last.index()].end);
            spans[block.index()] = position..end;
        }
        Dominators { preorder, spans }
    }

    /// A block dominates itself.
    pub fn dominates(&self, a: BlockId, b: BlockId) -> bool {
        self.spans[a.index()].contains(&self.spans[b.index()].start)
    }

    /// For each block, the head of the innermost loop that holds it.
    pub fn loops(&self, function: &Function) -> Vec<Option<BlockId>> {
        let sources = function.predecessors();
        let mut heads: Vec<Option<BlockId>> = vec![None; function.blocks.len()];
        let mut seen_from = vec![None; function.blocks.len()];
        for &head in self.preorder.iter().rev() {
            let latches = sources[head.index()].iter().filter(|&&source| self.dominates(head, BlockId(source as u32)));
            let mut pending: Vec<usize> = latches.copied().collect();
            while let Some(block) = pending.pop() {
                if seen_from[block].replace(head) != Some(head) {
                    heads[block].get_or_insert(head);
                    pending.extend(sources[block].iter().filter(|_| block != head.index()));
                }
            }
        }
        heads
    }
}
