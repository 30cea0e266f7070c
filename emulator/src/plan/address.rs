//! Takes addresses apart. Where one is a base that the whole launch shares plus a scaled index, only the index is
//! computed, and arrays that share an index share the survey of it.

use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::simplify::Latest;
use crate::ir::{Address, Function, Fusable, Index, Instruction, Operation, Reg, Special, Width};
use crate::ops::access::{INDEX, SHAPE};

/// No element is anywhere near this large.
const MAX_SHIFT: u32 = 16;

/// How a register varies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Variance {
    /// It is the same in all threads of a launch.
    None,
    /// It is hoisted: it depends on the thread's place in its block.
    ByThread,
    Any,
}

impl Variance {
    /// Of each register of a function from which these instructions have been hoisted.
    pub fn of(function: &Function, hoisted: &[Instruction]) -> Vec<Variance> {
        let mut variances = vec![Variance::Any; function.widths.len()];
        for Instruction { operation, result, sources, .. } in hoisted {
            let shared = !matches!(operation, Operation::Special(Special::Thread(_) | Special::Lane | Special::Warp))
                && sources.iter().all(|source| variances[source.index()] == Variance::None);
            if let Some(result) = result {
                variances[result.index()] = if shared { Variance::None } else { Variance::ByThread };
            }
        }
        variances
    }
}

/// Gives each access its index and its shape. Returns the surveys that can be hoisted.
pub fn survey(function: &mut Function, variances: &[Variance]) -> Vec<Instruction> {
    let Function { blocks, widths, .. } = function;
    let (mut hoisted, mut hoisted_shapes) = (Vec::new(), FxHashMap::default());
    let mut latest = Latest::new(widths.len());
    for block in blocks {
        let (mut done, mut shapes) = (Vec::with_capacity(block.instructions.len()), FxHashMap::default());
        for mut instruction in std::mem::take(&mut block.instructions) {
            if let Operation::Access(access) = &mut instruction.operation {
                let whole = instruction.sources[INDEX];
                let plain = if widths[whole.index()] == Width::Wide { Index::Wide } else { Index::Unsigned };
                let parts = latest.definition(&done, whole).and_then(|definition| parts(definition, variances));
                let (index, address) = parts.unwrap_or((whole, Address { index: plain, shift: 0, base: None }));
                let (known, surveys) = match variances[index.index()] {
                    Variance::Any => (&mut shapes, &mut done),
                    _ => (&mut hoisted_shapes, &mut hoisted),
                };
                let shape = *known.entry((index, address.index, latest.position(index))).or_insert_with(|| {
                    widths.push(Width::Wide);
                    let (operation, shape) = (Operation::Survey(address.index), Reg(widths.len() as u32 - 1));
                    let (sources, site) = (smallvec![index], instruction.site);
                    surveys.push(Instruction { operation, result: Some(shape), sources, site });
                    shape
                });
                (access.address, instruction.sources[INDEX]) = (address, index);
                instruction.sources.insert(SHAPE, shape);
            }
            latest.note(&instruction, done.len());
            done.push(instruction);
        }
        latest.forget(&done);
        block.instructions = done;
    }
    hoisted
}

fn parts(definition: &Instruction, variances: &[Variance]) -> Option<(Reg, Address)> {
    let (Operation::Fusable(fusable), &[a, b]) = (definition.operation, &definition.sources[..]) else { return None };
    let shared = |register: Reg| variances[register.index()] == Variance::None;
    let (register, index, shift, base) = match fusable {
        Fusable::Add64 if shared(a) => (b, Index::Wide, 0, a),
        Fusable::Add64 => (a, Index::Wide, 0, b),
        Fusable::ScaleAdd { shift } => (a, Index::Wide, shift, b),
        Fusable::WidenScaleAdd { signed: true, shift } => (a, Index::Signed, shift, b),
        Fusable::WidenScaleAdd { signed: false, shift } => (a, Index::Unsigned, shift, b),
        _ => return None,
    };
    (shared(base) && shift <= MAX_SHIFT).then_some((register, Address { index, shift, base: Some(base) }))
}
