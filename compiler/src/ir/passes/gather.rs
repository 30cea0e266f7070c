//! Moves checks ahead of the loads that come before them, so that one branch serves several.
//!
//! No check passes an effect or another check, so the same fault is reported, with the same work done.

use crate::ir::{Function, Instruction, Op};

pub(super) fn run(function: &mut Function) {
    // A value is held back if its mark is the number of the current stretch.
    let (mut marks, mut stretch) = (vec![0; function.values.len()], 0);
    for index in 0..function.blocks.len() {
        let instructions = std::mem::take(&mut function.blocks[index].instructions);
        let (mut placed, mut held) = (Vec::with_capacity(instructions.len()), Vec::new());
        stretch += 1;
        for instruction in instructions {
            let waits = instruction.arguments.iter().any(|argument| marks[argument.index()] == stretch);
            let is_check = matches!(instruction.op, Op::Check(_));
            if !waits && (is_check || instruction.is_harmless()) {
                placed.push(instruction);
            } else if function.has_effect(&instruction) {
                placed.append(&mut held);
                placed.push(instruction);
                stretch += 1;
            } else {
                instruction.results.iter().for_each(|result| marks[result.index()] = stretch);
                held.push(instruction);
            }
        }
        placed.append(&mut held);
        function.blocks[index].instructions = placed;
    }
}

impl Instruction {
    /// Whether it may run although a check before it has failed.
    pub fn is_harmless(&self) -> bool {
        match self.op {
            Op::Binary(_) => !self.flags.positive_divisor,
            Op::Unary(_) | Op::Fma | Op::Compare(_) | Op::Cast(_) | Op::Select => true,
            Op::Offset(_) | Op::Address(_) | Op::Read(_) => true,
            _ => false,
        }
    }
}
