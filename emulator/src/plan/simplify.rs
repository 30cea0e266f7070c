//! Rewrites that leave fewer instructions to run. None changes a result.

use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::conditions::movable;
use crate::ir::{Block, End, Function, Fusable, Instruction, Operation, Reg};

/// Each hoisted value takes room in every warp, so a huge function keeps the rest where they are.
const MAX_HOISTED: usize = 1 << 14;
/// The most copies that are followed from one block into the next.
const MAX_COPIES: usize = 32;

/// Takes out, in order, the instructions whose results a thread would get again in every block of the grid.
pub fn hoist(function: &mut Function) -> Vec<Instruction> {
    let (mut definitions, mut entries) = (vec![0u32; function.widths.len()], vec![0u32; function.blocks.len()]);
    entries[0] = 1;
    for block in &function.blocks {
        let results = block.instructions.iter().filter_map(|instruction| instruction.result);
        results.chain(block.end.results()).for_each(|result| definitions[result.index()] += 1);
        block.end.successors().iter().for_each(|&next| entries[next as usize] += 1);
    }
    // What leads only to an early exit hardly ever runs, and hoisting from it would only crowd the registers.
    for id in (0..function.blocks.len()).rev() {
        let successors = function.blocks[id].end.successors();
        let doomed = successors.iter().all(|&next| next as usize > id && function.blocks[next as usize].cold);
        function.blocks[id].cold |= doomed && !successors.is_empty();
    }
    let (mut invariant, mut hoisted) = (vec![false; function.widths.len()], Vec::new());
    // A register that is also written elsewhere gets a copy of the hoisted value. These say, at the start of each
    // block, which registers still hold one.
    let mut inherited = vec![FxHashMap::<Reg, Reg>::default(); function.blocks.len()];
    for (id, block) in function.blocks.iter_mut().enumerate() {
        let mut copies = std::mem::take(&mut inherited[id]);
        block.instructions.retain_mut(|instruction| {
            instruction.sources.iter_mut().for_each(|source| *source = *copies.get(source).unwrap_or(source));
            let Some(result) = instruction.result else { return true };
            copies.remove(&result);
            let movable = instruction.operation.is_invariant() && !block.cold && hoisted.len() < MAX_HOISTED;
            if !movable || !instruction.sources.iter().all(|source| invariant[source.index()]) {
                return true;
            }
            if definitions[result.index()] == 1 {
                invariant[result.index()] = true;
                hoisted.push(instruction.clone());
                return false;
            }
            let value = Reg(function.widths.len() as u32);
            function.widths.push(function.widths[result.index()]);
            invariant.push(true);
            copies.insert(result, value);
            hoisted.push(Instruction { result: Some(value), ..instruction.clone() });
            (instruction.operation, instruction.sources) = (Operation::Move, smallvec![value]);
            true
        });
        block.end.sources_mut().iter_mut().for_each(|source| *source = *copies.get(source).unwrap_or(source));
        block.end.results().for_each(|result| _ = copies.remove(&result));
        for next in block.end.successors().into_iter().filter(|&next| entries[next as usize] == 1) {
            inherited[next as usize] = copies.iter().take(MAX_COPIES).map(|(&copy, &value)| (copy, value)).collect();
        }
    }
    hoisted
}

/// Those of the hoisted instructions that anything still depends on.
pub fn needed(mut hoisted: Vec<Instruction>, function: &Function) -> Vec<Instruction> {
    let mut used = vec![false; function.widths.len()];
    for block in &function.blocks {
        let bases = block.instructions.iter().filter_map(|instruction| match instruction.operation {
            Operation::Access(access) => access.address.base,
            _ => None,
        });
        let sources = block.instructions.iter().flat_map(|instruction| &instruction.sources).chain(block.end.sources());
        sources.copied().chain(bases).for_each(|source| used[source.index()] = true);
    }
    hoisted.reverse();
    hoisted.retain(|instruction| {
        let needed = instruction.result.is_some_and(|result| used[result.index()]);
        instruction.sources.iter().for_each(|source| used[source.index()] |= needed);
        needed
    });
    hoisted.reverse();
    hoisted
}

/// Within each block: reads through copies, and fuses address arithmetic.
pub fn combine(function: &mut Function) {
    let mut latest = Latest::new(function.widths.len());
    for Block { instructions, end, .. } in &mut function.blocks {
        for index in 0..instructions.len() {
            let (before, [instruction, ..]) = instructions.split_at_mut(index) else { break };
            instruction.sources.iter_mut().for_each(|source| latest.read_through_copy(before, source));
            latest.fuse(before, instruction);
            latest.note(instruction, index);
        }
        end.sources_mut().iter_mut().for_each(|source| latest.read_through_copy(instructions, source));
        latest.forget(instructions);
    }
}

/// Where in the current block each register was last written.
pub struct Latest(Vec<Option<usize>>);

impl Latest {
    pub fn new(registers: usize) -> Self {
        Self(vec![None; registers])
    }

    pub fn position(&self, register: Reg) -> Option<usize> {
        self.0.get(register.index()).copied().flatten()
    }

    pub fn note(&mut self, instruction: &Instruction, position: usize) {
        if let Some(result) = instruction.result {
            self.0[result.index()] = Some(position);
        }
    }

    pub fn forget(&mut self, block: &[Instruction]) {
        for result in block.iter().filter_map(|instruction| instruction.result) {
            self.0.get_mut(result.index()).map(Option::take);
        }
    }

    /// The instruction that wrote a register, if its sources still hold what they held then.
    pub fn definition<'a>(&self, before: &'a [Instruction], register: Reg) -> Option<&'a Instruction> {
        let index = self.position(register)?;
        Some(&before[index]).filter(|it| it.sources.iter().all(|&source| self.position(source) < Some(index)))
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
    let mut uses = function.use_counts();
    for block in function.blocks.iter_mut().rev() {
        if let End::Wait { results, .. } = &mut block.end {
            *results = results.map(|result| result.filter(|result| uses[result.index()] > 0));
        }
        block.instructions.reverse();
        block.instructions.retain_mut(|instruction| {
            let unread = instruction.result.is_none_or(|result| uses[result.index()] == 0);
            if unread && matches!(instruction.operation, Operation::Access(_)) {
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
            && let Some(index) = movable(block, on, &uses)
        {
            block.instructions[index..].rotate_left(1);
        }
    }
}
