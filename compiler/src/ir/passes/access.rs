//! Which of the entry's pointers a program may write through.

use crate::ir::{Effect, Exit, Function, Module, Op, Ty, Values};

impl Module {
    /// Whether it may write to an array or a record that is part of this argument.
    pub fn writes(&self, argument: usize) -> bool {
        let written = self.written();
        self.parameters.iter().any(|parameter| parameter.argument == argument && written[parameter.position])
    }

    /// For each parameter of the entry, whether anything but a load may get an address that comes from it.
    pub fn written(&self) -> Vec<bool> {
        let entry = &self.functions[0];
        let mut sources: Vec<Values> = vec![Values::new(); entry.values.len()];
        let mut pending = Vec::new();
        for block in &entry.blocks {
            for instruction in &block.instructions {
                match instruction.op {
                    Op::Offset(_) | Op::Select => {
                        sources[instruction.results[0].index()].clone_from(&instruction.arguments)
                    }
                    Op::Load { .. } | Op::Print(_) => {}
                    Op::Copy { .. } => pending.push(instruction.arguments[0]),
                    _ => pending.extend(&instruction.arguments),
                }
            }
            match &block.exit {
                Exit::Jump(target, arguments) => {
                    entry[*target]
                        .parameters
                        .iter()
                        .zip(arguments)
                        .for_each(|(to, &from)| sources[to.index()].push(from));
                }
                exit => pending.extend(exit.operands()),
            }
        }
        let mut written = vec![false; entry.values.len()];
        while let Some(value) = pending.pop() {
            if entry[value].ty == Ty::Ptr && !std::mem::replace(&mut written[value.index()], true) {
                pending.extend(&sources[value.index()]);
            }
        }
        entry.blocks[0].parameters.iter().map(|parameter| written[parameter.index()]).collect()
    }

    /// Whether it may wait for the host, or another kernel, to write something: it has a fence, or foreign code.
    pub fn may_listen(&self) -> bool {
        self.functions.iter().flat_map(Function::instructions).any(|instruction| match instruction.op {
            Op::Intrinsic(name) => ["membar", "fence", "nanosleep"].iter().any(|word| name.contains(word)),
            Op::Assembly(_, Effect::Memory) | Op::External(_) => true,
            _ => false,
        })
    }
}
