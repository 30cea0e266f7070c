//! NumPy's functions of scalars and of types.

use super::conversions::dtype;
use super::table::{ALL_FLOATS, COMPLEX, INTEGERS, Table, closed};
use crate::front::{Fallible, Frame, Value, error};
use crate::ir::Unary;
use crate::types::{Number, TupleClass};

pub(super) fn declare(table: &mut Table) {
    for name in "sqrt exp log10 sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh arccosh arctanh log".split(' ')
    {
        let complex = format!("cmath.{}", name.replace("arc", "a"));
        let alias = table.alias(format!("numpy.{name}"), &complex[1..]);
        // NumPy's second argument is an array to write to, never a base.
        alias.parameters = "x";
        alias.overloads.retain(|overload| overload.takes.len() == 1);
        alias.on(closed(COMPLEX, 1), move |frame, a| frame.builtin(&complex, a));
    }
    for name in "exp2 expm1 log2 log1p cbrt fabs arctan2 hypot copysign nextafter degrees radians isnan isinf isfinite"
        .split(' ')
    {
        table.alias(format!("numpy.{name}"), &format!("math.{}", name.replace("arc", "a")));
    }
    for (name, original) in [("deg2rad", "math.radians"), ("rad2deg", "math.degrees"), ("absolute", "builtins.abs")] {
        table.alias(format!("numpy.{name}"), original);
    }
    for (name, op, doc) in [
        ("numpy.floor", Unary::Floor, "Rounds down, to a float."),
        ("numpy.ceil", Unary::Ceil, "Rounds up, to a float."),
        ("numpy.trunc", Unary::Trunc, "Rounds toward zero, to a float."),
        ("numpy.rint", Unary::Rint, "Rounds to the nearest whole float, ties to even."),
    ] {
        table.function(name, "x", doc).real(&ALL_FLOATS, 1, move |frame, a| frame.ir.unary(op, a[0]));
    }
    let reals = || INTEGERS.into_iter().chain(ALL_FLOATS);
    for (name, routine, parameters, doc) in [
        ("minimum", "lesser_or_nan", "x1, x2", "The lesser. A NaN wins."),
        ("maximum", "greater_or_nan", "x1, x2", "The greater. A NaN wins."),
        ("clip", "clip", "a, a_min, a_max", "The nearest value between two bounds."),
        ("sign", "sign", "x", "-1, 0 or 1. A NaN stays."),
    ] {
        table
            .function(format!("numpy.{name}"), parameters, doc)
            .routine(closed(reals(), parameters.split(',').count()), routine);
    }
    for (name, doc) in [("real", "The real part."), ("imag", "The imaginary part.")] {
        table
            .function(format!("numpy.{name}"), "val", doc)
            .always("(number) -> number", move |frame, a| frame.attribute(&a[0], name));
    }
    table
        .function("numpy.conjugate", "x", "The complex conjugate.")
        .on(closed(reals().chain(COMPLEX), 1), |frame, a| frame.builtin("number.conjugate", a));
    table.alias("numpy.angle", "cmath.phase");
    table.alias("numpy.power", "operator.pow");
    table
        .function("numpy.finfo", "dtype", "The limits of a float type.")
        .always("(dtype) -> min, max, eps, tiny and bits", float_limits);
    table
        .function("numpy.iinfo", "int_type", "The limits of an integer type.")
        .always("(dtype) -> min, max and bits", integer_limits);
}

fn limits(name: &str, fields: &[&str], values: impl IntoIterator<Item = Value>) -> Value {
    let fields = fields.iter().map(|&field| field.into()).collect();
    Value::named_tuple(values, Some(TupleClass { name: name.into(), fields, defaults: Vec::new() }.into()))
}

fn float_limits(frame: &mut Frame, arguments: &[Value]) -> Fallible {
    let number = dtype(&arguments[0])?.number().map(Number::real).filter(|number| number.is_float());
    let number = number.ok_or_else(|| error("finfo takes a float type").about(&arguments[0]))?;
    let (max, eps, tiny): (f64, f64, f64) = match number {
        Number::F16 => (half::f16::MAX.into(), half::f16::EPSILON.into(), half::f16::MIN_POSITIVE.into()),
        Number::F32 => (f32::MAX.into(), f32::EPSILON.into(), f32::MIN_POSITIVE.into()),
        _ => (f64::MAX, f64::EPSILON, f64::MIN_POSITIVE),
    };
    let ty = number.scalar();
    let floats = [-max, max, eps, tiny].map(|value| Value::scalar(number, frame.ir.constant(ty, ty.round(value))));
    Ok(limits(
        "finfo",
        &["min", "max", "eps", "tiny", "bits"],
        floats.into_iter().chain([frame.integer(ty.bits().into())]),
    ))
}

fn integer_limits(frame: &mut Frame, arguments: &[Value]) -> Fallible {
    let number = dtype(&arguments[0])?.number().filter(|number| number.is_integer());
    let number = number.ok_or_else(|| error("iinfo takes an integer type").about(&arguments[0]))?;
    let ty = number.scalar();
    let max = ty.mask() >> u32::from(number.is_signed());
    let ends = [!max, max].map(|bits| Value::scalar(number, frame.ir.constant(ty, bits)));
    Ok(limits("iinfo", &["min", "max", "bits"], ends.into_iter().chain([frame.integer(ty.bits().into())])))
}
