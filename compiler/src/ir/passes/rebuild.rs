//! Copies a function while a pass rewrites it. The copy has constants folded, and computes nothing twice.

use rustc_hash::FxHashMap;

use super::dominators::Dominators;
use crate::ir::{
    Binary, Block, BlockId, Builder, Cast, Compare, Exit, Flags, Function, Instruction, Op, SiteId, Ty, Value,
    ValueData, Values, fold,
};
use crate::source::Definition;

pub(super) struct Rebuilder<'f> {
    old: &'f Function,
    dominators: &'f Dominators,
    new: Builder,
    inlined: Option<Definition>,
    /// What each old value has become.
    renamed: Vec<Option<Value>>,
    /// For a new value that a cast gave: the cast, and its operand.
    casts: FxHashMap<Value, (Cast, Value)>,
    computed: FxHashMap<(Op, Values, Ty, Flags), (Value, BlockId)>,
}

/// A copy of a function, simplified and no more.
pub(super) fn simplify(function: &Function) -> Function {
    let dominators = Dominators::of(function);
    let mut rebuilder = Rebuilder::new(function, &dominators);
    for &block in &dominators.preorder {
        rebuilder.enter(block, |parameter| function[parameter].ty);
        function[block].instructions.iter().for_each(|instruction| rebuilder.copy(instruction));
        rebuilder.copy_exit();
    }
    rebuilder.finish()
}

impl<'f> Rebuilder<'f> {
    pub fn new(old: &'f Function, dominators: &'f Dominators) -> Rebuilder<'f> {
        let mut new = Builder::new(Function {
            name: old.name.clone(),
            definition: old.definition.clone(),
            options: old.options.clone(),
            results: old.results.clone(),
            blocks: Vec::new(),
            values: Vec::with_capacity(old.values.len()),
        });
        new.function.blocks.resize_with(old.blocks.len(), Block::default);
        let (renamed, casts, computed) = (vec![None; old.values.len()], FxHashMap::default(), FxHashMap::default());
        Rebuilder { old, dominators, new, inlined: None, renamed, casts, computed }
    }

    pub fn finish(mut self) -> Function {
        super::prune::run(&mut self.new.function);
        self.new.function
    }

    /// Starts a block, with parameters of the types that `ty` gives. Blocks come in the dominator tree's preorder.
    pub fn enter(&mut self, id: BlockId, ty: impl Fn(Value) -> Ty) {
        let block = &self.old[id];
        self.new.block = id;
        self.new.function.blocks[id.index()].unroll = block.unroll;
        match block.instructions.first() {
            Some(first) => self.locate(first),
            None => self.locate_exit(),
        }
        for &parameter in &block.parameters {
            self.renamed[parameter.index()] = Some(self.new.parameter(id, ty(parameter)));
        }
    }

    /// Asks that the loop which the current block heads be unrolled.
    pub fn unroll(&mut self) {
        self.new.function.blocks[self.new.block.index()].unroll = true;
    }

    /// New instructions take this one's place in the source.
    pub fn locate(&mut self, instruction: &Instruction) {
        self.new.at = instruction.at;
        self.inlined.clone_from(&instruction.inlined);
    }

    pub fn locate_exit(&mut self) {
        let block = &self.old[self.new.block];
        self.new.at = block.at;
        self.inlined.clone_from(&block.inlined);
    }

    /// What an old value has become.
    pub fn value(&mut self, old: Value) -> Value {
        let ValueData { ty, constant } = self.old[old];
        // The verifier refuses a value that nothing defines.
        *self.renamed[old.index()].get_or_insert_with(|| match constant {
            Some(bits) => self.new.constant(ty, bits),
            None => self.new.fresh(ty),
        })
    }

    pub fn values(&mut self, old: &[Value]) -> Values {
        old.iter().map(|&value| self.value(value)).collect()
    }

    pub fn rename(&mut self, old: Value, new: Value) {
        self.renamed[old.index()] = Some(new);
    }

    pub fn ty(&self, value: Value) -> Ty {
        self.new.ty(value)
    }

    pub fn constant(&mut self, ty: Ty, value: i64) -> Value {
        self.new.constant(ty, value as u64)
    }

    pub fn copy(&mut self, instruction: &Instruction) {
        let arguments = self.values(&instruction.arguments);
        self.copy_with(instruction, &arguments);
    }

    /// Copies an instruction, with new values for its arguments.
    pub fn copy_with(&mut self, instruction: &Instruction, arguments: &[Value]) {
        self.locate(instruction);
        let types: smallvec::SmallVec<[Ty; 4]> =
            instruction.results.iter().map(|&result| self.old[result].ty).collect();
        let is_function = match instruction.op {
            Op::Load { .. } => false,
            Op::Index(_) => true,
            _ => !self.old.has_effect(instruction),
        };
        let results = match types[..] {
            [ty] if is_function => [self.compute(instruction.op.clone(), arguments, ty, instruction.flags)][..].into(),
            _ => self.emit(instruction.op.clone(), arguments, &types, instruction.flags),
        };
        instruction.results.iter().zip(results).for_each(|(&old, new)| self.rename(old, new));
    }

    pub fn copy_exit(&mut self) {
        let operands = self.values(self.old[self.new.block].exit.operands());
        self.exit_with(&operands);
    }

    /// Copies the block's exit, with new values for its operands.
    pub fn exit_with(&mut self, operands: &[Value]) {
        let old = &self.old[self.new.block];
        let mut exit: Exit = old.exit.clone();
        exit.operands_mut().copy_from_slice(operands);
        let block = &mut self.new.function.blocks[self.new.block.index()];
        (block.exit, block.at, block.inlined) = (exit, old.at, old.inlined.clone());
    }

    pub fn emit(&mut self, op: Op, arguments: &[Value], results: &[Ty], flags: Flags) -> Values {
        let results: Values = results.iter().map(|&ty| self.new.fresh(ty)).collect();
        let (arguments, at, inlined) = (arguments.into(), self.new.at, self.inlined.clone());
        let instruction = Instruction { op, arguments, results: results.clone(), at, inlined, flags };
        self.new.function.blocks[self.new.block.index()].instructions.push(instruction);
        results
    }

    /// An operation whose result depends on its arguments alone.
    pub fn compute(&mut self, op: Op, arguments: &[Value], ty: Ty, flags: Flags) -> Value {
        let mut arguments = Values::from_slice(arguments);
        if let (true, [a, b]) = (commutes(&op), &mut arguments[..])
            && (self.new.known(*a).is_some(), *a) > (self.new.known(*b).is_some(), *b)
        {
            std::mem::swap(a, b);
        }
        if let Some(simpler) = self.fold(&op, &arguments, ty).or_else(|| self.reduce(&op, &arguments, ty)) {
            return simpler;
        }
        let flags = Flags { contract: flags.contract && ty.is_float(), ..flags };
        // The same check cannot fail a second time, whatever it would show.
        let key = match op {
            Op::Index(Some(_)) => (Op::Index(Some(SiteId(0))), arguments[..2].into(), ty, flags),
            _ => (op.clone(), arguments.clone(), ty, flags),
        };
        match self.computed.get(&key) {
            Some(&(value, block)) if self.dominators.dominates(block, self.new.block) => return value,
            _ => {}
        }
        let value = self.emit(op, &arguments, &[ty], flags)[0];
        if let Op::Cast(cast) = key.0 {
            self.casts.insert(value, (cast, key.1[0]));
        }
        self.computed.insert(key, (value, self.new.block));
        value
    }

    pub fn binary(&mut self, op: Binary, a: Value, b: Value, flags: Flags) -> Value {
        self.compute(Op::Binary(op), &[a, b], self.ty(a), flags)
    }

    pub fn compare(&mut self, op: Compare, a: Value, b: Value) -> Value {
        self.compute(Op::Compare(op), &[a, b], Ty::I1, Flags::default())
    }

    /// Between integer types of any widths.
    pub fn resize(&mut self, a: Value, signed: bool, to: Ty) -> Value {
        let cast = match self.ty(a).bits().cmp(&to.bits()) {
            std::cmp::Ordering::Equal => return a,
            std::cmp::Ordering::Greater => Cast::Truncate,
            std::cmp::Ordering::Less if signed => Cast::SignExtend,
            std::cmp::Ordering::Less => Cast::ZeroExtend,
        };
        self.compute(Op::Cast(cast), &[a], to, Flags::default())
    }

    /// The low 32 bits of an I64. A value of another type stays as it is.
    pub fn low(&mut self, a: Value) -> Value {
        if self.ty(a) == Ty::I64 { self.resize(a, false, Ty::I32) } else { a }
    }

    fn fold(&mut self, op: &Op, arguments: &[Value], ty: Ty) -> Option<Value> {
        let known = |position: usize| self.new.known(*arguments.get(position)?);
        let (a, from) = (known(0)?, self.ty(arguments[0]));
        let bits = match *op {
            Op::Unary(op) => fold::unary(op, ty, a)?,
            Op::Binary(op) => fold::binary(op, ty, a, known(1)?)?,
            Op::Compare(op) => fold::compare(op, from, a, known(1)?).into(),
            Op::Cast(op) => fold::cast(op, from, ty, a)?,
            Op::Select => return Some(arguments[if a == 0 { 2 } else { 1 }]),
            _ => return None,
        };
        Some(self.new.constant(ty, bits))
    }

    /// A cheaper way to the same value.
    fn reduce(&mut self, op: &Op, arguments: &[Value], ty: Ty) -> Option<Value> {
        use Binary::{AShr, Add, And, FloorDiv, FloorMod, LShr, Mul, Or, Shl, Sub, UDiv, URem, Xor};
        use Cast::{SignExtend, Truncate, ZeroExtend};
        let a = *arguments.first()?;
        let (cast, b) = (self.casts.get(&a).copied(), arguments.get(1).and_then(|&b| self.new.known_signed(b)));
        let mut with = |op, b: i64| {
            let b = self.constant(ty, b);
            Some(self.binary(op, a, b, Flags::default()))
        };
        match (op, b, cast) {
            (Op::Binary(Add | Sub | Or | Xor | Shl | LShr | AShr) | Op::Offset(_), Some(0), _) => Some(a),
            (Op::Binary(Mul), Some(1), _) | (Op::Binary(And), Some(-1), _) => Some(a),
            (Op::Binary(Mul | And), Some(0), _) | (Op::Binary(Or), Some(-1), _) => Some(arguments[1]),
            (&Op::Binary(op @ (FloorDiv | UDiv | FloorMod | URem)), Some(b @ 1..), _) if b.count_ones() == 1 => {
                match op {
                    FloorDiv => with(AShr, b.trailing_zeros().into()),
                    UDiv => with(LShr, b.trailing_zeros().into()),
                    _ => with(And, b - 1),
                }
            }
            (Op::Select, ..) if arguments[1] == arguments[2] => Some(arguments[1]),
            (Op::Compare(Compare::Ne), Some(0), Some((ZeroExtend, truth))) if self.ty(truth) == Ty::I1 => Some(truth),
            (Op::Cast(Truncate), _, Some((first @ (ZeroExtend | SignExtend | Truncate), source)))
            | (Op::Cast(SignExtend), _, Some((first @ (ZeroExtend | SignExtend), source)))
            | (Op::Cast(ZeroExtend), _, Some((first @ ZeroExtend, source))) => {
                Some(self.resize(source, first == SignExtend, ty))
            }
            _ => None,
        }
    }
}

fn commutes(op: &Op) -> bool {
    use Binary::{Add, And, Mul, Or, SMax, SMin, UMax, UMin, Xor};
    matches!(
        op,
        Op::Binary(Add | Mul | And | Or | Xor | SMin | SMax | UMin | UMax) | Op::Compare(Compare::Eq | Compare::Ne)
    )
}
