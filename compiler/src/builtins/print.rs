//! `print`, through the device's `printf`.

use super::table::Table;
use crate::front::{Fallible, Fragment, Frame, Value, error};
use crate::ir::{self, Cast, Op, Ty};
use crate::types::{Number, Type};

/// The most arguments that one call of `vprintf` takes.
const MAX_ARGUMENTS: usize = 32;

pub(super) fn declare(table: &mut Table) {
    table
        .function(
            "builtins.print",
            "*values, sep=None, end=None, flush=False",
            "Prints numbers, tuples, constant strings and f-strings. Floats show six decimals unless formatted.",
        )
        .always("(value, ..., sep=' ', end='\\n')", print);
}

fn print(frame: &mut Frame, arguments: &[Value]) -> Fallible {
    let text = |value: &Value, default: &str| match value.text() {
        Some(text) => Ok(text.to_string()),
        None if value.ty == Type::None => Ok(default.into()),
        None => Err(error("`sep` and `end` must be constant strings").about(value)),
    };
    let mut fragments = frame.fragments(&arguments[3..], &text(&arguments[0], " ")?)?;
    fragments.push(Fragment::Text(text(&arguments[1], "\n")?));
    let (mut format, mut values) = (String::new(), Vec::new());
    for fragment in fragments {
        match fragment {
            Fragment::Text(text) => format.push_str(&text.replace('%', "%%").replace('\0', "\\x00")),
            Fragment::Number(number, part, specification) => {
                if values.len() == MAX_ARGUMENTS {
                    frame.ir.emit(Op::Print(std::mem::take(&mut format).into()), &std::mem::take(&mut values), &[]);
                }
                let (conversion, value) = conversion(frame, number, part, &specification)?;
                format.push_str(&conversion);
                values.push(value);
            }
        }
    }
    frame.ir.emit(Op::Print(format.into()), &values, &[]);
    Ok(Value::none())
}

/// `printf`'s spelling of the part of Python's format language that it shares, and the argument for it.
fn conversion(
    frame: &mut Frame,
    number: Number,
    part: ir::Value,
    specification: &str,
) -> Fallible<(String, ir::Value)> {
    if number == Number::Bool && specification.is_empty() {
        let [yes, no] = ["True\0", "False\0"].map(|text| frame.read_only("text", text.as_bytes().into(), 1));
        return Ok(("%s".into(), frame.ir.select(part, yes, no)));
    }
    let (left, rest) =
        specification.strip_prefix('<').map_or(("", specification.trim_start_matches('>')), |rest| ("-", rest));
    let (layout, kind) = rest.split_at(rest.trim_end_matches(|c: char| c.is_ascii_alphabetic()).len());
    let sizes = layout.strip_prefix(['+', ' ']).unwrap_or(layout).split('.').collect::<Vec<_>>();
    let is_valid =
        sizes.len() <= 2 && sizes.iter().all(|size| size.len() <= 3 && size.bytes().all(|c| c.is_ascii_digit()));
    let has_precision = sizes.len() == 2;
    let kind = match (kind, number.is_float()) {
        _ if !is_valid => None,
        ("", true) => Some(if has_precision { "g" } else { "f" }),
        ("e" | "E" | "f" | "g" | "G", _) => Some(kind),
        (_, false) if has_precision => None,
        ("" | "d", false) => Some(if number.is_signed() { "lld" } else { "llu" }),
        ("x", false) if !number.is_signed() => Some("llx"),
        ("X", false) if !number.is_signed() => Some("llX"),
        _ => None,
    };
    let help =
        "a kernel knows `<`, `>`, a sign, a width, a precision, the kinds d, e, f and g, and x for unsigned types";
    let kind =
        kind.ok_or_else(|| error(format!("the format {specification:?} is not supported for {number}")).help(help))?;
    let value = match (kind.starts_with("ll"), number.is_float()) {
        (true, _) => frame.ir.resize(part, number.is_signed(), Ty::I64),
        (_, true) => frame.ir.cast(Cast::Resize, part, Ty::F64),
        _ => frame.convert(&Value::scalar(number, part), &Number::F64.into())?.part(),
    };
    Ok((format!("%{left}{layout}{kind}"), value))
}
