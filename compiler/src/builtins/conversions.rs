//! Types as values, explicit conversions, and the attributes of scalars.

use itertools::Itertools;

use super::table::{FLOATS, INTEGERS, Table, case, closed, giving};
use crate::front::{Fallible, Frame, Value, error};
use crate::host::Constant;
use crate::ir::{Cast, Ty, Unary};
use crate::types::Number::{self, *};
use crate::types::{Internal, Type};

pub(super) fn declare(table: &mut Table) {
    table
        .method(
            "dtype.__call__",
            "self, *values",
            "Calling a type converts to it: `float32(x)`, `np.int16(x)`, `a.dtype.type(x)`, `cuda.float32x4(...)`.",
        )
        .always("(value) -> that type", construct);
    table
        .function("builtins.bool", "x=False", "The truth of a value.")
        .taking_none()
        .always("(x) -> bool", |frame, a| Ok(Value::scalar(Bool, frame.truth(a.first().unwrap_or(&Value::none()))?)));
    table.alias("operator.truth", "builtins.bool");
    table
        .function("builtins.int", "x", "An integer keeps its type. Anything else is cut toward zero, to int64.")
        .always("(x) -> integer", |frame, a| {
            let number = a[0].ty.number().filter(|number| number.is_integer());
            construct(frame, &[Value::fixed(Constant::Type(number.unwrap_or(I64).into())), a[0].clone()])
        });
    table.function("builtins.float", "x", "A float keeps its type. Anything else becomes float64.").always(
        "(x) -> float",
        |frame, a| match (&a[0].ty, a[0].text()) {
            (_, Some(text)) => {
                let value: f64 =
                    text.trim().parse().map_err(|_| error(format!("{text:?} is not a number")).at(a[0].at))?;
                frame.constant(&Constant::Float(value.to_bits()))
            }
            (Type::Number(number), _) if number.is_float() => Ok(a[0].clone()),
            (Type::Internal(Internal::Weak(_)), _) => frame.convert(&a[0], &Internal::Weak(F64).into()),
            _ => frame.convert(&a[0], &F64.into()),
        },
    );
    table
        .function("builtins.complex", "real, imag=0", "complex64 from float32 parts, and else complex128.")
        .always("(real, imag) -> complex", complex);
    table
        .function(
            "builtins.round",
            "number, ndigits=None",
            "To the nearest whole number or decimal place, ties to even.",
        )
        .scalars(giving(I64, FLOATS, 1), |frame, _, a| {
            let nearest = frame.ir.unary(Unary::Rint, a[0]);
            frame.ir.cast(Cast::ToSigned, nearest, Ty::I64)
        })
        .on(FLOATS.into_iter().flat_map(|float| case(&[float, I64], float)), |frame, a| {
            let wide = frame.convert(&a[0], &F64.into())?;
            frame.routine("round_to_digits", &[wide, a[1].clone()])
        });
    table.function("builtins.ord", "c", "The code of a constant character.").form(
        "(character) -> int64",
        |frame, a| {
            let code = match a[0].ty.constant() {
                Some(Constant::Str(text)) => text.chars().exactly_one().ok().map(u32::from),
                Some(Constant::Bytes(bytes)) => bytes.iter().exactly_one().ok().map(|&byte| byte.into()),
                _ => None,
            };
            Ok(code.map(|code| frame.integer(code.into())))
        },
    );
    table
        .function("builtins.type", "x", "The type of a value, which can be called or used as a dtype.")
        .always("(x) -> type", |_, a| Ok(Value::fixed(Constant::Type(a[0].ty.settled()))));
    table.function("builtins.isinstance", "x, types", "Decided at compile time.").taking_none().always(
        "(x, type or tuple of types) -> bool",
        |frame, a| {
            let matches: Vec<bool> =
                a[1].spread().iter().map(|class| is_instance(&a[0].ty.settled(), class)).try_collect()?;
            let holds = frame.boolean(matches.contains(&true));
            Ok(if matches!(a[0].ty, Type::Optional(_)) && matches.contains(&true) {
                Value::scalar(Bool, a[0].part())
            } else {
                holds
            })
        },
    );
    table
        .function("numpy.dtype", "dtype", "The type that a name stands for.")
        .always("(name or type) -> type", |_, a| Ok(Value::fixed(Constant::Type(dtype(&a[0])?))));
    table
        .attribute("dtype.type", "The type itself, as in NumPy's `a.dtype.type`.")
        .always(": type", |_, a| Ok(a[0].clone()));
    table
        .attribute("dtype.itemsize", "The bytes in a value of the type.")
        .always(": int64", |frame, a| Ok(frame.integer(dtype(&a[0])?.storage().map_or(0, |(size, _)| size as i64))));
    table.attribute("enum.value", "A member's value.").form(": value", |_, a| {
        Ok(if let Type::Enum(class) = &a[0].ty { Some(a[0].with(class.value.clone(), &a[0].parts)) } else { None })
    });
    declare_scalars(table);
}

fn declare_scalars(table: &mut Table) {
    let component = |index: usize| {
        move |frame: &mut Frame, a: &[Value]| match a[0].ty.as_number().filter(|number| number.is_complex()) {
            Some(number) => Ok(Value::scalar(number.real(), a[0].parts[index])),
            None => Ok(if index == 0 { a[0].clone() } else { frame.zero(&a[0].ty) }),
        }
    };
    table.attribute("number.real", "The real part.").always(": number", component(0));
    table.attribute("number.imag", "The imaginary part.").always(": number", component(1));
    table
        .attribute("number.dtype", "Its type.")
        .always(": type", |_, a| Ok(Value::fixed(Constant::Type(a[0].ty.settled()))));
    table.method("number.conjugate", "self", "The complex conjugate.").always("() -> number", |frame, a| {
        let mut value = frame.convert(&a[0], &a[0].ty.settled())?;
        value.parts.iter_mut().skip(1).for_each(|part| *part = frame.ir.unary(Unary::FNeg, *part));
        Ok(value)
    });
    table.method("number.item", "self", "The value itself.").always("() -> number", |_, a| Ok(a[0].clone()));
    table.method("number.bit_count", "self", "How many bits of its magnitude are set.").without_unsafe_casts().scalars(
        closed(INTEGERS, 1),
        |frame, number, a| {
            let magnitude = if number.is_signed() { frame.ir.unary(Unary::Abs, a[0]) } else { a[0] };
            frame.ir.unary(Unary::Popcount, magnitude)
        },
    );
    table.method("number.view", "self, dtype", "The same bits as another real type of that size.").always(
        "(dtype) -> number",
        |frame, a| {
            let (value, to) = (frame.convert(&a[0], &a[0].ty.settled())?, dtype(&a[1])?);
            match (&value.parts[..], &to.parts()[..]) {
                (&[part], &[ty]) if frame.ir.ty(part).bits() == ty.bits() && to.number().is_some() => {
                    Ok(Value::scalar(to, frame.ir.cast(Cast::Bits, part, ty)))
                }
                _ => Err(error(format!("{} cannot be viewed as {to}: the sizes must match", value.ty))),
            }
        },
    );
}

/// The type that a value names: a number class, a dtype, one of Python's number types, or NumPy's name for one.
pub(super) fn dtype(value: &Value) -> Fallible<Type> {
    let number = match value.ty.constant() {
        Some(Constant::Type(ty)) if ty.storage().is_some() => return Ok(ty.clone()),
        Some(Constant::Builtin(name)) => named(name.trim_start_matches("builtins.")),
        Some(Constant::Str(name)) => {
            Some(named(name).ok_or_else(|| error(format!("Invalid NumPy dtype specified: '{name}'")).at(value.at))?)
        }
        _ => None,
    };
    let help = "give a type such as `float32`, `np.int32` or `a.dtype`";
    number
        .map(Type::from)
        .ok_or_else(|| error(format!("{} is not a type that an array can hold", value.ty)).about(value).help(help))
}

fn named(name: &str) -> Option<Number> {
    let name = name.trim_start_matches(['<', '=', '|']);
    let code = |number: &Number| format!("{}{}", &number.name()[..1], number.size());
    match name {
        "int" => Some(I64),
        "float" | "double" | "d" => Some(F64),
        "single" | "f" => Some(F32),
        "complex" => Some(C128),
        "bool_" | "?" => Some(Bool),
        _ => Number::from_name(name).or_else(|| Number::ALL.into_iter().find(|number| code(number) == name)),
    }
}

fn construct(frame: &mut Frame, arguments: &[Value]) -> Fallible {
    let ty = dtype(&arguments[0])?;
    match (&ty, &arguments[1..]) {
        (&Type::Vector(number, count), values) => {
            let mut parts = Vec::new();
            for value in values {
                let items = match value.ty {
                    Type::Vector(of, _) => value.parts.iter().map(|&part| value.with(of, &[part])).collect(),
                    _ => vec![value.clone()],
                };
                items
                    .iter()
                    .try_for_each(|item| frame.convert(item, &number.into()).map(|item| parts.push(item.part())))?;
            }
            if parts.len() != usize::from(count) {
                return Err(error(format!("{ty} takes {count} components, not {}", parts.len())));
            }
            Ok(Value::new(ty, parts))
        }
        (Type::Number(_), []) => Ok(frame.zero(&ty)),
        (Type::Number(number), [text]) if number.is_float() && text.text().is_some() => {
            let value = frame.builtin("builtins.float", &arguments[1..])?;
            frame.convert(&value, &ty)
        }
        (Type::Number(I64), [time]) if matches!(time.ty, Type::DateTime(_) | Type::TimeDelta(_)) => {
            Ok(time.with(ty, &time.parts))
        }
        (Type::DateTime(_) | Type::TimeDelta(_), [count]) if count.ty.as_number().is_some_and(Number::is_integer) => {
            Ok(Value::new(ty, frame.convert(count, &Type::I64)?.parts))
        }
        (Type::Number(number), [_, _]) if number.is_complex() => {
            let value = complex(frame, &arguments[1..])?;
            frame.convert(&value, &ty)
        }
        (_, [value]) => frame.convert(value, &ty),
        (_, values) => Err(error(format!("{ty}() takes one argument, not {}", values.len()))),
    }
}

fn complex(frame: &mut Frame, arguments: &[Value]) -> Fallible {
    let is_weak = |value: &Value| matches!(value.ty, Type::Internal(Internal::Weak(_)));
    let is_single = |value: &Value| is_weak(value) || matches!(value.ty.beside(F32), Some(F32 | C64));
    let number = if arguments.iter().all(is_single) && !arguments.iter().all(is_weak) { C64 } else { C128 };
    let ty = if arguments.iter().all(is_weak) { Internal::Weak(number).into() } else { Type::from(number) };
    if let [only] = arguments {
        return frame.convert(only, &ty);
    }
    frame.note_float64(arguments, number);
    let parts: Vec<_> =
        arguments.iter().map(|part| frame.cast(part, &number.real().into()).map(|it| it.part())).try_collect()?;
    Ok(Value::new(ty, parts))
}

fn is_instance(ty: &Type, class: &Value) -> Fallible<bool> {
    let ty = if let Type::Optional(inner) = ty { inner } else { ty };
    let number = ty.number();
    Ok(match class.ty.constant() {
        Some(Constant::Type(class)) => ty == class,
        Some(Constant::Builtin("builtins.bool")) => number == Some(Bool),
        Some(Constant::Builtin("builtins.int")) => number.is_some_and(|it| it.is_integer() || it == Bool),
        Some(Constant::Builtin("builtins.float")) => number.is_some_and(Number::is_float),
        Some(Constant::Builtin("builtins.complex")) => number.is_some_and(Number::is_complex),
        Some(Constant::Builtin("builtins.tuple")) => matches!(ty, Type::Tuple(_)),
        Some(Constant::TupleClass(class)) => matches!(ty, Type::Tuple(tuple) if tuple.class.as_ref() == Some(class)),
        Some(Constant::Object(object)) if object.name == "numpy.ndarray" => matches!(ty, Type::Array(_)),
        Some(Constant::Object(object)) if object.name == "builtins.str" => {
            matches!(ty.constant(), Some(Constant::Str(_)))
        }
        Some(Constant::Object(object)) if object.kind == crate::host::ObjectKind::EnumClass => {
            matches!(ty, Type::Enum(it) if it.class == object.id)
        }
        _ => return Err(error(format!("isinstance cannot test for {}", class.ty)).at(class.at)),
    })
}
