//! Transformations of the IR, between the front end and LLVM.

mod inline;
mod prune;

use super::{Block, Function, Module, Value};

pub(crate) fn run(module: &mut Module) {
    module.functions.iter_mut().for_each(prune::run);
    inline::run(module);
}

impl Block {
    fn uses_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.instructions.iter_mut().flat_map(|each| &mut each.arguments).chain(self.exit.operands_mut())
    }
}

impl Function {
    /// For each block, the sources of its edges.
    fn predecessors(&self) -> Vec<smallvec::SmallVec<[usize; 4]>> {
        let mut sources = vec![smallvec::SmallVec::new(); self.blocks.len()];
        for (index, block) in self.blocks.iter().enumerate() {
            block.exit.successors().iter().for_each(|target| sources[target.index()].push(index));
        }
        sources
    }
}
