//! Literals and the host's values, as values of the kernel.

use std::sync::Arc;

use itertools::Itertools;
use ruff_python_ast::{self as ast, Expr, Operator, UnaryOp};

use super::frame::with_stack;
use super::{Array, Fallible, Frame, Value, error};
use crate::builtins::{self, Kind};
use crate::host::{ArrayData, CapturedArray, Constant};
use crate::ir::{self, Ty};
use crate::types::{Internal, Number, Type};

/// Stands for any integer past 128 bits, which is refused where it is used.
const TOO_LARGE: i128 = i128::MAX;

/// A literal. As CPython does before Numba sees it, this works out arithmetic on integer literals exactly.
pub(super) fn literal(expression: &Expr) -> Option<Constant> {
    let integer = |operand: &Expr| match with_stack(|| literal(operand))? {
        Constant::Int(value) => Some(value),
        _ => None,
    };
    Some(match expression {
        Expr::NoneLiteral(_) => Constant::None,
        Expr::EllipsisLiteral(_) => Constant::Ellipsis,
        Expr::BooleanLiteral(truth) => Constant::Bool(truth.value),
        Expr::StringLiteral(text) => Constant::Str(text.value.to_str().into()),
        Expr::BytesLiteral(bytes) => Constant::Bytes(bytes.value.bytes().collect()),
        Expr::NumberLiteral(number) => match &number.value {
            ast::Number::Int(value) => {
                Constant::Int(value.as_u64().map_or_else(|| wide(&value.to_string()), i128::from))
            }
            ast::Number::Float(value) => Constant::Float(value.to_bits()),
            ast::Number::Complex { real, imag } => Constant::Complex(real.to_bits(), imag.to_bits()),
        },
        Expr::UnaryOp(unary) if unary.op == UnaryOp::USub => Constant::Int(integer(&unary.operand)?.checked_neg()?),
        Expr::UnaryOp(unary) if unary.op == UnaryOp::Invert => Constant::Int(!integer(&unary.operand)?),
        Expr::BinOp(binary) => match integer(&binary.right).and_then(|right| Some((integer(&binary.left)?, right))) {
            Some((left, right)) => arithmetic(binary.op, left, right)?,
            // Of the operations on floats, only this one would round otherwise at run time.
            None if binary.op == Operator::Pow => Constant::Float(real(expression)?.to_bits()),
            None => return None,
        },
        _ => return None,
    })
}

/// The finite value of arithmetic on real literals.
fn real(expression: &Expr) -> Option<f64> {
    let value = match expression {
        Expr::UnaryOp(unary) if unary.op == UnaryOp::USub => -with_stack(|| real(&unary.operand))?,
        Expr::BinOp(binary) => {
            let (right, left) = with_stack(|| Some((real(&binary.right)?, real(&binary.left)?)))?;
            match binary.op {
                Operator::Add => left + right,
                Operator::Sub => left - right,
                Operator::Mult => left * right,
                Operator::Div => left / right,
                Operator::Pow => left.powf(right),
                _ => return None,
            }
        }
        _ => match literal(expression)? {
            Constant::Int(value) if value != TOO_LARGE => value as f64,
            Constant::Float(bits) => f64::from_bits(bits),
            _ => return None,
        },
    };
    value.is_finite().then_some(value)
}

/// An integer literal of more than 64 bits.
fn wide(token: &str) -> i128 {
    let digits = token.replace('_', "").to_lowercase();
    let prefixed = [("0x", 16), ("0o", 8), ("0b", 2), ("", 10)].into_iter();
    let mut parsed =
        prefixed.filter_map(|(prefix, radix)| i128::from_str_radix(digits.strip_prefix(prefix)?, radix).ok());
    parsed.next().unwrap_or(TOO_LARGE)
}

fn arithmetic(operator: Operator, a: i128, b: i128) -> Option<Constant> {
    if a.saturating_abs() == TOO_LARGE || b.saturating_abs() == TOO_LARGE {
        return (operator != Operator::Div).then_some(Constant::Int(TOO_LARGE));
    }
    let floor_div = || Some(a.checked_div(b)? - i128::from(a % b != 0 && (a < 0) != (b < 0)));
    Some(Constant::Int(match operator {
        Operator::Add => a.checked_add(b).unwrap_or(TOO_LARGE),
        Operator::Sub => a.checked_sub(b).unwrap_or(TOO_LARGE),
        Operator::Mult => a.checked_mul(b).unwrap_or(TOO_LARGE),
        Operator::FloorDiv => floor_div()?,
        Operator::Mod => a - floor_div()? * b,
        Operator::Pow if b < 0 && a != 0 => return Some(Constant::Float((a as f64).powf(b as f64).to_bits())),
        Operator::Pow => a.checked_pow(b.try_into().ok()?).unwrap_or(TOO_LARGE),
        Operator::LShift => a.checked_mul(2i128.saturating_pow(b.try_into().ok()?)).unwrap_or(TOO_LARGE),
        Operator::RShift => a >> u32::try_from(b.min(127)).ok()?,
        Operator::BitAnd => a & b,
        Operator::BitOr => a | b,
        Operator::BitXor => a ^ b,
        Operator::Div | Operator::MatMult => return None,
    }))
}

impl Frame<'_> {
    pub fn constant(&mut self, constant: &Constant) -> Fallible {
        let mut python = |number: Number, bits: &[u64]| {
            let ty = if self.options.weak_literals { Internal::Weak(number).into() } else { Type::Number(number) };
            Value::new(ty, bits.iter().map(|&bits| self.ir.constant(number.scalar(), bits)))
        };
        Ok(match constant {
            Constant::None => Value::none(),
            Constant::Bool(truth) => Value::scalar(Number::Bool, self.ir.bool(*truth)),
            Constant::Int(value) if i64::try_from(*value).is_ok() => python(Number::I64, &[*value as u64]),
            Constant::Int(value) if u64::try_from(*value).is_ok() => python(Number::U64, &[*value as u64]),
            Constant::Int(_) => return Err(error("this integer does not fit in 64 bits").help("write it as a float")),
            Constant::Float(bits) => python(Number::F64, &[*bits]),
            Constant::Complex(real, imaginary) => python(Number::C128, &[*real, *imaginary]),
            Constant::Scalar(ty @ Type::Record(_), bytes) => {
                Value::scalar(ty.guarded(true), self.read_only("record", bytes.clone(), 16))
            }
            Constant::Scalar(ty, bytes) => {
                let types = ty.parts();
                let chunks = bytes.chunks((bytes.len() / types.len().max(1)).max(1));
                let bits = chunks.map(|chunk| chunk.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)));
                Value::new(ty.clone(), types.into_iter().zip(bits).map(|(ty, bits)| self.ir.constant(ty, bits)))
            }
            Constant::Tuple(items, class) => {
                let items: Vec<Value> = items.iter().map(|item| with_stack(|| self.constant(item))).try_collect()?;
                Value::named_tuple(items, class.clone())
            }
            Constant::Member(class, value) => {
                let value = self.constant(value)?;
                Value::new(Type::Enum(class.clone()), self.convert(&value, &class.value)?.parts)
            }
            Constant::Array(array) => self.captured_array(array),
            Constant::Builtin(name) if builtins::find(name).is_some_and(|it| it.kind == Kind::Variable) => {
                self.builtin(name, &[])?
            }
            other => Value::fixed(other.clone()),
        })
    }

    fn captured_array(&mut self, array: &Arc<CapturedArray>) -> Value {
        let shape = array.shape.iter().map(|&extent| self.ir.constant(Ty::I64, extent)).collect();
        let mut ty = array.ty.clone();
        let (address, strides) = match &array.data {
            ArrayData::Host(bytes) => {
                ty.readonly = true;
                let name = self.definition.text(self.here).to_owned();
                (self.read_only(&name, bytes.clone(), 16), ir::Values::new())
            }
            ArrayData::Device { address, strides } => {
                (self.ir.constant(Ty::Ptr, *address), strides.iter().map(|&stride| self.ir.i64(stride)).collect())
            }
        };
        Array { ty, address, shape, strides }.value()
    }

    pub fn integer(&mut self, value: i64) -> Value {
        Value::scalar(Type::I64, self.ir.i64(value))
    }

    pub fn boolean(&mut self, truth: bool) -> Value {
        Value::scalar(Type::BOOL, self.ir.bool(truth))
    }

    pub fn zero(&mut self, ty: &Type) -> Value {
        Value::new(ty.clone(), ty.parts().into_iter().map(|part| self.ir.constant(part, 0)))
    }

    /// The value of an integer that is constant.
    pub fn known_integer(&mut self, value: &Value) -> Option<i64> {
        value.ty.as_number().filter(|number| number.is_integer() && !matches!(value.ty, Type::Optional(_)))?;
        let wide = self.convert(value, &Type::I64).ok()?;
        self.ir.known_signed(wide.part())
    }
}
