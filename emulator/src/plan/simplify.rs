//! Rewrites that leave fewer instructions to run. None changes a result.

use smallvec::smallvec;

use crate::error::AccessKind;
use crate::ir::{Block, End, Function, Fusable, Instruction, Operation, Reg};

/// Takes out, in order, the instructions whose results a thread would get again in every block of the grid.
pub fn hoist(function: &mut Function) -> Vec<Instruction> {
    let mut definitions = vec![0u32; function.widths.len()];
    for block in &function.blocks {
        let results = block.instructions.iter().filter_map(|instruction| instruction.result);
        results.chain(block.end.results()).for_each(|result| definitions[result.index()] += 1);
    }
    let (mut invariant, mut hoisted) = (vec![false; function.widths.len()], Vec::new());
    for block in &mut function.blocks {
        hoisted.extend(block.instructions.extract_if(.., |instruction| {
            let Some(result) = instruction.result.filter(|result| definitions[result.index()] == 1) else {
                return false;
            };
            invariant[result.index()] = instruction.operation.is_invariant()
                && instruction.sources.iter().all(|source| invariant[source.index()]);
            invariant[result.index()]
        }));
    }
    hoisted
}

/// Within each block: reads through copies, and fuses address arithmetic.
pub fn combine(function: &mut Function) {
    let mut latest = Latest(vec![None; function.widths.len()]);
    for Block { instructions, end, .. } in &mut function.blocks {
        for index in 0..instructions.len() {
            let (before, [instruction, ..]) = instructions.split_at_mut(index) else { break };
            instruction.sources.iter_mut().for_each(|source| latest.read_through_copy(before, source));
            latest.fuse(before, instruction);
            if let Some(result) = instruction.result {
                latest.0[result.index()] = Some(index);
            }
        }
        end.sources_mut().iter_mut().for_each(|source| latest.read_through_copy(instructions, source));
        instructions
            .iter()
            .filter_map(|instruction| instruction.result)
            .for_each(|result| latest.0[result.index()] = None);
    }
}

/// Where in the current block each register was last written.
struct Latest(Vec<Option<usize>>);

impl Latest {
    /// The instruction that wrote a register, if its sources still hold what they held then.
    fn definition<'a>(&self, before: &'a [Instruction], register: Reg) -> Option<&'a Instruction> {
        let index = self.0[register.index()]?;
        Some(&before[index]).filter(|it| it.sources.iter().all(|source| self.0[source.index()] < Some(index)))
    }

    fn read_through_copy(&self, before: &[Instruction], register: &mut Reg) {
        if let Some(Instruction { operation: Operation::Move, sources, .. }) = self.definition(before, *register) {
            *register = sources[0];
        }
    }

    fn fuse(&self, before: &[Instruction], instruction: &mut Instruction) {
        let Operation::Fusable(outer) = instruction.operation else { return };
        for index in 0..instruction.sources.len() {
            let Some(Instruction { operation: Operation::Fusable(inner), sources, .. }) =
                self.definition(before, instruction.sources[index])
            else {
                continue;
            };
            let fused = match (*inner, outer) {
                (Fusable::Widen { signed }, Fusable::Scale { shift }) => Fusable::WidenScale { signed, shift },
                (Fusable::Widen { signed }, Fusable::Add64) => Fusable::WidenScaleAdd { signed, shift: 0 },
                (Fusable::Scale { shift }, Fusable::Add64) => Fusable::ScaleAdd { shift },
                (Fusable::WidenScale { signed, shift }, Fusable::Add64) => Fusable::WidenScaleAdd { signed, shift },
                _ => continue,
            };
            let other = instruction.sources.get(1 - index).copied();
            instruction.sources = smallvec![sources[0]];
            instruction.sources.extend(other);
            instruction.operation = Operation::Fusable(fused);
            return;
        }
    }
}

/// Drops what nothing reads. Then puts a comparison that only its block's branch reads last, for the two to be fused.
pub fn prune(function: &mut Function) {
    let mut uses = vec![0u32; function.widths.len()];
    for block in &function.blocks {
        let sources = block.instructions.iter().flat_map(|instruction| &instruction.sources);
        sources.chain(block.end.sources()).for_each(|source| uses[source.index()] += 1);
    }
    for block in function.blocks.iter_mut().rev() {
        if let End::Wait { results, .. } = &mut block.end {
            *results = results.map(|result| result.filter(|result| uses[result.index()] > 0));
        }
        block.instructions.reverse();
        block.instructions.retain_mut(|instruction| {
            let unread = instruction.result.is_none_or(|result| uses[result.index()] == 0);
            if unread && matches!(instruction.operation, Operation::Access(access) if access.kind == AccessKind::Atomic)
            {
                instruction.result = None;
            }
            let dead = unread && !instruction.operation.has_effect();
            if dead {
                instruction.sources.iter().for_each(|source| uses[source.index()] -= 1);
            }
            !dead
        });
        block.instructions.reverse();

        if let End::Branch { on, .. } = block.end
            && uses[on.index()] == 1
            && let Some(index) = block.instructions.iter().rposition(|instruction| instruction.result == Some(on))
            && let [comparison, after @ ..] = &block.instructions[index..]
            && after.iter().filter_map(|later| later.result).all(|result| !comparison.sources.contains(&result))
            && !comparison.operation.has_effect()
        {
            block.instructions[index..].rotate_left(1);
        }
    }
}
