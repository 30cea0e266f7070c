//! Arithmetic and casts. None gives poison where the IR defines a result.

use inkwell::llvm_sys::core::{LLVMSetNSW, LLVMSetNUW};
use inkwell::values::{AsValueRef, BasicValue, InstructionOpcode as Opcode};
use inkwell::{FloatPredicate, IntPredicate};

use super::Result;
use super::build::{Build, Value, allow_contraction};
use crate::ir::{Binary, Cast, Compare, Effect, Flags, Ty, Unary};

impl<'c> Build<'_, 'c> {
    pub fn unary_op(&self, op: Unary, ty: Ty, a: Value<'c>) -> Result<Value<'c>> {
        let never_poison = [a, self.constant(Ty::I1, 0)];
        match op {
            Unary::Abs => self.overloaded("abs", &never_poison, ty),
            Unary::Popcount => self.overloaded("ctpop", &[a], ty),
            Unary::LeadingZeros => self.overloaded("ctlz", &never_poison, ty),
            Unary::TrailingZeros => self.overloaded("cttz", &never_poison, ty),
            Unary::ReverseBits => self.overloaded("bitreverse", &[a], ty),
            Unary::FNeg => Ok(self.builder.build_float_neg(a.into_float_value(), "")?.into()),
            Unary::FAbs => self.overloaded("fabs", &[a], ty),
            Unary::Sqrt => self.overloaded("sqrt", &[a], ty),
            Unary::Floor => self.overloaded("floor", &[a], ty),
            Unary::Ceil => self.overloaded("ceil", &[a], ty),
            Unary::Trunc => self.overloaded("trunc", &[a], ty),
            Unary::Rint => self.overloaded("rint", &[a], ty),
        }
    }

    pub fn binary_op(&self, op: Binary, flags: Flags, ty: Ty, a: Value<'c>, b: Value<'c>) -> Result<Value<'c>> {
        let intrinsic = |name| self.overloaded(name, &[a, b], ty);
        let float = |opcode| {
            let result = self.binary(opcode, a, b)?;
            result.as_instruction_value().filter(|_| flags.contract).into_iter().for_each(allow_contraction);
            Ok(result)
        };
        let ring = |opcode, flags| self.binary(opcode, a, b).inspect(|&result| forbid_wrapping(result, flags));
        match op {
            Binary::Add => ring(Opcode::Add, flags),
            Binary::Advance => ring(Opcode::Add, Flags { no_signed_wrap: true, ..flags }),
            Binary::Sub => ring(Opcode::Sub, flags),
            Binary::SSubSaturating => intrinsic("ssub.sat"),
            Binary::USubSaturating => intrinsic("usub.sat"),
            Binary::Mul => ring(Opcode::Mul, flags),
            Binary::FloorDiv | Binary::FloorMod => self.floor_division(op, flags, ty, a, b),
            Binary::UDiv if flags.positive_divisor => self.binary(Opcode::UDiv, a, b),
            Binary::URem if flags.positive_divisor => self.binary(Opcode::URem, a, b),
            Binary::UDiv | Binary::URem => {
                let zero = self.compare_with(IntPredicate::EQ, b, 0)?;
                let divisor = self.select(zero, self.like(b, 1), b)?;
                match op {
                    Binary::UDiv => self.select(zero, self.like(a, 0), self.binary(Opcode::UDiv, a, divisor)?),
                    _ => self.binary(Opcode::URem, a, divisor),
                }
            }
            Binary::And => self.binary(Opcode::And, a, b),
            Binary::Or => self.binary(Opcode::Or, a, b),
            Binary::Xor => self.binary(Opcode::Xor, a, b),
            Binary::Shl if flags.no_signed_wrap || flags.no_unsigned_wrap => ring(Opcode::Shl, flags),
            Binary::Shl => self.shift(Opcode::Shl, ty, a, b),
            Binary::LShr => self.shift(Opcode::LShr, ty, a, b),
            Binary::AShr => self.shift(Opcode::AShr, ty, a, b),
            Binary::SMin => intrinsic("smin"),
            Binary::SMax => intrinsic("smax"),
            Binary::UMin => intrinsic("umin"),
            Binary::UMax => intrinsic("umax"),
            Binary::FAdd => float(Opcode::FAdd),
            Binary::FSub => float(Opcode::FSub),
            Binary::FMul => float(Opcode::FMul),
            Binary::FDiv => self.binary(Opcode::FDiv, a, b),
            Binary::FMin => intrinsic("minimumnum"),
            Binary::FMax => intrinsic("maximumnum"),
            Binary::CopySign => intrinsic("copysign"),
        }
    }

    fn floor_division(&self, op: Binary, flags: Flags, ty: Ty, a: Value<'c>, b: Value<'c>) -> Result<Value<'c>> {
        use IntPredicate::{EQ, NE, SLT};
        let (undefined, divisor) = if flags.positive_divisor {
            (self.constant(Ty::I1, 0), b)
        } else {
            let least = self.compare(EQ, a, self.constant(ty, 1 << (ty.bits() - 1)))?;
            let overflows = self.binary(Opcode::And, least, self.compare_with(EQ, b, -1)?)?;
            let undefined = self.binary(Opcode::Or, overflows, self.compare_with(EQ, b, 0)?)?;
            (undefined, self.select(undefined, self.like(b, 1), b)?)
        };
        let remainder = self.binary(Opcode::SRem, a, divisor)?;
        let rounded_up = if flags.positive_divisor {
            self.compare_with(SLT, remainder, 0)?
        } else {
            let signs_differ = self.compare_with(SLT, self.binary(Opcode::Xor, remainder, divisor)?, 0)?;
            self.binary(Opcode::And, signs_differ, self.compare_with(NE, remainder, 0)?)?
        };
        if op == Binary::FloorMod {
            return self.binary(Opcode::Add, remainder, self.select(rounded_up, divisor, self.like(a, 0))?);
        }
        let quotient = self.binary(Opcode::SDiv, a, divisor)?;
        let floor = self.binary(Opcode::Sub, quotient, self.resize(rounded_up, false, ty)?)?;
        self.select(undefined, self.like(a, 0), floor)
    }

    fn shift(&self, op: Opcode, ty: Ty, a: Value<'c>, count: Value<'c>) -> Result<Value<'c>> {
        let count = self.resize(count, false, Ty::I32)?;
        let within = self.compare(IntPredicate::ULT, count, self.i32(ty.bits()))?;
        if op == Opcode::AShr {
            let count = self.select(within, count, self.i32(ty.bits() - 1))?;
            return self.binary(op, a, self.resize(count, false, ty)?);
        }
        self.select(within, self.binary(op, a, self.resize(count, false, ty)?)?, self.like(a, 0))
    }

    pub fn compare_op(&self, op: Compare, a: Value<'c>, b: Value<'c>) -> Result<Value<'c>> {
        let float = |predicate| {
            Ok(self.builder.build_float_compare(predicate, a.into_float_value(), b.into_float_value(), "")?.into())
        };
        match op {
            Compare::Eq => self.compare(IntPredicate::EQ, a, b),
            Compare::Ne => self.compare(IntPredicate::NE, a, b),
            Compare::SLt => self.compare(IntPredicate::SLT, a, b),
            Compare::SLe => self.compare(IntPredicate::SLE, a, b),
            Compare::ULt => self.compare(IntPredicate::ULT, a, b),
            Compare::ULe => self.compare(IntPredicate::ULE, a, b),
            Compare::FEq => float(FloatPredicate::OEQ),
            Compare::FNe => float(FloatPredicate::UNE),
            Compare::FLt => float(FloatPredicate::OLT),
            Compare::FLe => float(FloatPredicate::OLE),
        }
    }

    pub fn cast_op(&self, op: Cast, from: Ty, to: Ty, a: Value<'c>) -> Result<Value<'c>> {
        let opcode = match op {
            Cast::ZeroExtend => Opcode::ZExt,
            Cast::SignExtend => Opcode::SExt,
            Cast::Truncate => Opcode::Trunc,
            Cast::Resize if from.bits() < to.bits() => Opcode::FPExt,
            Cast::Resize => Opcode::FPTrunc,
            Cast::FromSigned => Opcode::SIToFP,
            Cast::FromUnsigned => Opcode::UIToFP,
            Cast::ToSigned | Cast::ToUnsigned => return self.whole_part(op == Cast::ToSigned, from, to, a),
            Cast::Bits if from == Ty::Ptr => Opcode::PtrToInt,
            Cast::Bits if to == Ty::Ptr => Opcode::IntToPtr,
            Cast::Bits => Opcode::BitCast,
        };
        self.cast(opcode, a, to)
    }

    /// LLVM's own casts give poison out of range, and its saturating ones cost six more instructions.
    fn whole_part(&self, signed: bool, from: Ty, to: Ty, a: Value<'c>) -> Result<Value<'c>> {
        if to.bits() <= 16 {
            let text = format!("cvt.rzi.{}16.{from} $0, $1;", if signed { 's' } else { 'u' });
            return self.resize(self.assembly(&text, Effect::None, &[a], &[Ty::I16])?[0], false, to);
        }
        let a = if from == Ty::F16 { self.cast(Opcode::FPExt, a, Ty::F32)? } else { a };
        let source = if from == Ty::F64 { "d" } else { "f" };
        let (sign, width) = (if signed { "" } else { "u" }, if to == Ty::I64 { "ll" } else { "i" });
        self.intrinsic(&format!("llvm.nvvm.{source}2{sign}{width}.rz"), &[a], to)
    }
}

fn forbid_wrapping(result: Value<'_>, flags: Flags) {
    if result.as_instruction_value().is_some() {
        // SAFETY: the instruction is live, and callers pass only new additions, subtractions, products and shifts.
        unsafe {
            LLVMSetNSW(result.as_value_ref(), flags.no_signed_wrap.into());
            LLVMSetNUW(result.as_value_ref(), flags.no_unsigned_wrap.into());
        }
    }
}
