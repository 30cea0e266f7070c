//! Appends instructions to a function, folding constants as it goes.

use rustc_hash::FxHashMap;

use super::{
    Binary, Block, BlockId, Cast, Compare, Exit, Flags, Function, Instruction, Op, Ty, Unary, Value, ValueData, Values,
    fold,
};

pub(crate) struct Builder {
    pub function: Function,
    /// The block that instructions go to.
    pub block: BlockId,
    /// The source offset that they get.
    pub at: u32,
    constants: FxHashMap<ValueData, Value>,
}

/// A point to go back to. Only the block that was current then, and newer ones, may have changed since.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    block: BlockId,
    instructions: usize,
    blocks: usize,
    values: usize,
}

impl Builder {
    pub fn new(mut function: Function) -> Builder {
        function.blocks.push(Block::default());
        Builder { function, block: BlockId(0), at: 0, constants: FxHashMap::default() }
    }

    pub fn mark(&self) -> Mark {
        Mark {
            block: self.block,
            instructions: self.function[self.block].instructions.len(),
            blocks: self.function.blocks.len(),
            values: self.function.values.len(),
        }
    }

    pub fn rewind(&mut self, mark: Mark) {
        for dropped in self.function.values.drain(mark.values..).filter(|value| value.constant.is_some()) {
            self.constants.remove(&dropped);
        }
        self.function.blocks.truncate(mark.blocks);
        self.block = mark.block;
        self.current().instructions.truncate(mark.instructions);
        self.current().exit = Exit::Unreachable;
    }

    fn current(&mut self) -> &mut Block {
        &mut self.function.blocks[self.block.index()]
    }

    pub fn new_block(&mut self) -> BlockId {
        self.function.blocks.push(Block::default());
        BlockId(self.function.blocks.len() as u32 - 1)
    }

    fn value(&mut self, data: ValueData) -> Value {
        self.function.values.push(data);
        Value(self.function.values.len() as u32 - 1)
    }

    /// A value that nothing defines yet.
    pub fn fresh(&mut self, ty: Ty) -> Value {
        self.value(ValueData { ty, constant: None })
    }

    pub fn parameter(&mut self, block: BlockId, ty: Ty) -> Value {
        let value = self.fresh(ty);
        self.function.blocks[block.index()].parameters.push(value);
        value
    }

    pub fn exit(&mut self, exit: Exit) {
        let at = self.at;
        let block = self.current();
        (block.exit, block.at) = (exit, at);
    }

    /// Ends the current block, and gives new ones for true and for false.
    pub fn branch(&mut self, condition: Value) -> [BlockId; 2] {
        let targets = [self.new_block(), self.new_block()];
        self.exit(Exit::Branch(condition, targets));
        targets
    }

    pub fn ty(&self, value: Value) -> Ty {
        self.function[value].ty
    }

    /// The bits of a constant.
    pub fn known(&self, value: Value) -> Option<u64> {
        self.function[value].constant
    }

    pub fn known_signed(&self, value: Value) -> Option<i64> {
        self.known(value).map(|bits| self.ty(value).signed(bits))
    }

    pub fn constant(&mut self, ty: Ty, bits: u64) -> Value {
        let data = ValueData { ty, constant: Some(bits & ty.mask()) };
        if let Some(&value) = self.constants.get(&data) {
            return value;
        }
        let value = self.value(data);
        self.constants.insert(data, value);
        value
    }

    pub fn i64(&mut self, value: i64) -> Value {
        self.constant(Ty::I64, value as u64)
    }

    pub fn bool(&mut self, value: bool) -> Value {
        self.constant(Ty::I1, value.into())
    }

    /// A number of the same type as `like`.
    pub fn like(&mut self, like: Value, value: i64) -> Value {
        let ty = self.ty(like);
        self.constant(ty, if ty.is_float() { ty.round(value as f64) } else { value as u64 })
    }

    pub fn emit(&mut self, op: Op, arguments: &[Value], results: &[Ty]) -> Values {
        let results: Values = results.iter().map(|&ty| self.fresh(ty)).collect();
        let (arguments, flags) =
            (arguments.into(), Flags { contract: self.function.options.contract, ..Flags::default() });
        let instruction = Instruction { op, arguments, results: results.clone(), at: self.at, inlined: None, flags };
        self.current().instructions.push(instruction);
        results
    }

    pub fn compute(&mut self, op: Op, arguments: &[Value], result: Ty) -> Value {
        self.emit(op, arguments, &[result])[0]
    }

    pub fn unary(&mut self, op: Unary, a: Value) -> Value {
        let ty = self.ty(a);
        match self.known(a).and_then(|a| fold::unary(op, ty, a)) {
            Some(bits) => self.constant(ty, bits),
            None => self.compute(Op::Unary(op), &[a], ty),
        }
    }

    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        use Binary::{Add, And, FloorDiv, Mul, Or, Sub, UDiv};
        let ty = self.ty(a);
        let (x, y) = (self.known(a), self.known(b));
        if let Some(bits) = x.zip(y).and_then(|(x, y)| fold::binary(op, ty, x, y)) {
            return self.constant(ty, bits);
        }
        // Only what leaves a variable is simplified. To make a constant of `x * 0` would change what is pruned.
        match (op, x, y) {
            (Add | Sub | Or, _, Some(0)) | (Mul | FloorDiv | UDiv, _, Some(1)) => a,
            (Add | Or, Some(0), _) | (Mul, Some(1), _) => b,
            (And, _, Some(ones)) if ones == ty.mask() => a,
            (And, Some(ones), _) if ones == ty.mask() => b,
            _ => self.compute(Op::Binary(op), &[a, b], ty),
        }
    }

    /// With a constant on the right.
    pub fn binary_with(&mut self, op: Binary, a: Value, b: i64) -> Value {
        let b = self.like(a, b);
        self.binary(op, a, b)
    }

    pub fn not(&mut self, a: Value) -> Value {
        self.binary_with(Binary::Xor, a, -1)
    }

    pub fn compare(&mut self, op: Compare, a: Value, b: Value) -> Value {
        match self.known(a).zip(self.known(b)) {
            Some((x, y)) => self.bool(fold::compare(op, self.ty(a), x, y)),
            None => self.compute(Op::Compare(op), &[a, b], Ty::I1),
        }
    }

    /// With a constant on the right.
    pub fn compare_with(&mut self, op: Compare, a: Value, b: i64) -> Value {
        let b = self.like(a, b);
        self.compare(op, a, b)
    }

    pub fn cast(&mut self, op: Cast, a: Value, to: Ty) -> Value {
        let from = self.ty(a);
        if from == to {
            return a;
        }
        match self.known(a).and_then(|a| fold::cast(op, from, to, a)) {
            Some(bits) => self.constant(to, bits),
            None => self.compute(Op::Cast(op), &[a], to),
        }
    }

    /// Between integer types of any widths.
    pub fn resize(&mut self, a: Value, signed: bool, to: Ty) -> Value {
        let extend = if signed { Cast::SignExtend } else { Cast::ZeroExtend };
        self.cast(if to.bits() < self.ty(a).bits() { Cast::Truncate } else { extend }, a, to)
    }

    pub fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        match self.known(condition) {
            Some(0) => no,
            None if yes != no => self.compute(Op::Select, &[condition, yes, no], self.ty(yes)),
            _ => yes,
        }
    }

    pub fn offset(&mut self, address: Value, steps: Value, size: u64) -> Value {
        if self.known(steps) == Some(0) { address } else { self.compute(Op::Offset(size), &[address, steps], Ty::Ptr) }
    }

    pub fn offset_by(&mut self, address: Value, bytes: u64) -> Value {
        let bytes = self.constant(Ty::I64, bytes);
        self.offset(address, bytes, 1)
    }
}
