//! Arithmetic on `datetime64` and `timedelta64`. NaT, the least integer, spreads as NaN does.

use super::comparison::Relation;
use crate::front::{Fallible, Frame, Value, error};
use crate::ir::{self, Binary, Cast, Compare, Ty};
use crate::types::Type::{DateTime, TimeDelta};
use crate::types::{Number, TimeUnit, Type};

const NAT: i64 = i64::MIN;

/// The arguments, if they are one duration.
pub(super) fn duration(arguments: &[Value]) -> Option<&[Value]> {
    matches!(arguments[0].ty, TimeDelta(_)).then_some(arguments)
}

/// Two times in one unit, and whether either is NaT.
struct Aligned {
    unit: TimeUnit,
    counts: [ir::Value; 2],
    is_nat: ir::Value,
}

fn align(frame: &mut Frame, (a, x): (&Value, TimeUnit), (b, y): (&Value, TimeUnit)) -> Fallible<Aligned> {
    let no_unit =
        || error(format!("{} and {} have no common unit", a.ty, b.ty)).help("convert one on the host, with `astype`");
    let unit = x.common(y).ok_or_else(no_unit)?;
    let (a, b) = frame.rescale(a.part(), x, unit).zip(frame.rescale(b.part(), y, unit)).ok_or_else(no_unit)?;
    let [first, second] = [a, b].map(|count| frame.ir.compare_with(Compare::Eq, count, NAT));
    Ok(Aligned { unit, counts: [a, b], is_nat: frame.ir.binary(Binary::Or, first, second) })
}

fn unless(frame: &mut Frame, is_nat: ir::Value, ty: Type, count: ir::Value) -> Option<Value> {
    let nat = frame.ir.i64(NAT);
    Some(Value::scalar(ty, frame.ir.select(is_nat, nat, count)))
}

fn combine(
    frame: &mut Frame,
    op: Binary,
    a: &[Value],
    units: [TimeUnit; 2],
    kind: fn(TimeUnit) -> Type,
) -> Fallible<Option<Value>> {
    let Aligned { unit, counts, is_nat } = align(frame, (&a[0], units[0]), (&a[1], units[1]))?;
    let count = frame.ir.binary(op, counts[0], counts[1]);
    Ok(unless(frame, is_nat, kind(unit), count))
}

pub(super) fn add(frame: &mut Frame, a: &[Value]) -> Fallible<Option<Value>> {
    match (&a[0].ty, &a[1].ty) {
        (&TimeDelta(x), &TimeDelta(y)) => combine(frame, Binary::Add, a, [x, y], TimeDelta),
        (&DateTime(x), &TimeDelta(y)) | (&TimeDelta(x), &DateTime(y)) => {
            combine(frame, Binary::Add, a, [x, y], DateTime)
        }
        _ => Ok(None),
    }
}

pub(super) fn subtract(frame: &mut Frame, a: &[Value]) -> Fallible<Option<Value>> {
    match (&a[0].ty, &a[1].ty) {
        (&TimeDelta(x), &TimeDelta(y)) | (&DateTime(x), &DateTime(y)) => {
            combine(frame, Binary::Sub, a, [x, y], TimeDelta)
        }
        (&DateTime(x), &TimeDelta(y)) => combine(frame, Binary::Sub, a, [x, y], DateTime),
        _ => Ok(None),
    }
}

pub(super) fn multiply(frame: &mut Frame, a: &[Value]) -> Fallible<Option<Value>> {
    match (&a[0].ty, &a[1].ty) {
        (TimeDelta(_), _) => scale(frame, &a[0], &a[1], false),
        (_, TimeDelta(_)) => scale(frame, &a[1], &a[0], false),
        _ => Ok(None),
    }
}

pub(super) fn divide(frame: &mut Frame, a: &[Value], floors: bool) -> Fallible<Option<Value>> {
    let (&TimeDelta(x), &TimeDelta(y)) = (&a[0].ty, &a[1].ty) else {
        return duration(a).map_or(Ok(None), |a| scale(frame, &a[0], &a[1], true));
    };
    let Aligned { counts: [a, b], is_nat, .. } = align(frame, (&a[0], x), (&a[1], y))?;
    let (number, quotient, fallback) = if floors {
        (Number::I64, frame.ir.binary(Binary::FloorDiv, a, b), frame.ir.i64(0))
    } else {
        let [a, b] = [a, b].map(|count| frame.ir.cast(Cast::FromSigned, count, Ty::F64));
        (Number::F64, frame.ir.binary(Binary::FDiv, a, b), frame.ir.constant(Ty::F64, f64::NAN.to_bits()))
    };
    Ok(Some(Value::scalar(number, frame.ir.select(is_nat, fallback, quotient))))
}

/// As in NumPy, the result is cut toward zero, and is NaT where it has no finite value.
fn scale(frame: &mut Frame, duration: &Value, factor: &Value, divides: bool) -> Fallible<Option<Value>> {
    let count = duration.part();
    let (scaled, is_lost) = if let Some(factor) = frame.wide_integer(factor) {
        if divides {
            let [size, divisor] = [count, factor].map(|value| frame.ir.unary(ir::Unary::Abs, value));
            let quotient = frame.ir.binary(Binary::UDiv, size, divisor);
            let (signs, negated) =
                (frame.ir.binary(Binary::Xor, count, factor), frame.ir.binary_with(Binary::Mul, quotient, -1));
            let is_negative = frame.ir.compare_with(Compare::SLt, signs, 0);
            (frame.ir.select(is_negative, negated, quotient), frame.ir.compare_with(Compare::Eq, factor, 0))
        } else {
            (frame.ir.binary(Binary::Mul, count, factor), frame.ir.bool(false))
        }
    } else if factor.ty.as_number().is_some_and(Number::is_float) {
        let (wide, factor) =
            (frame.ir.cast(Cast::FromSigned, count, Ty::F64), frame.convert(factor, &Number::F64.into())?);
        let scaled = frame.ir.binary(if divides { Binary::FDiv } else { Binary::FMul }, wide, factor.part());
        let is_finite = frame.builtin("math.isfinite", &[Value::scalar(Number::F64, scaled)])?.part();
        (frame.ir.cast(Cast::ToSigned, scaled, Ty::I64), frame.ir.not(is_finite))
    } else {
        return Ok(None);
    };
    let was_nat = frame.ir.compare_with(Compare::Eq, count, NAT);
    let is_nat = frame.ir.binary(Binary::Or, was_nat, is_lost);
    Ok(unless(frame, is_nat, duration.ty.clone(), scaled))
}

pub(super) fn compare(frame: &mut Frame, relation: Relation, a: &Value, b: &Value) -> Fallible<Option<ir::Value>> {
    let ((&TimeDelta(x), &TimeDelta(y)) | (&DateTime(x), &DateTime(y))) = (&a.ty, &b.ty) else { return Ok(None) };
    let Aligned { counts, is_nat, .. } = align(frame, (a, x), (b, y))?;
    let (holds, with_nat) =
        (relation.between(&mut frame.ir, Number::I64, counts[0], counts[1]), frame.ir.bool(relation == Relation::Ne));
    Ok(Some(frame.ir.select(is_nat, with_nat, holds)))
}
