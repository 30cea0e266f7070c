//! Ranges, and the functions that take a sequence.

use std::sync::Arc;

use itertools::Itertools;

use super::table::Table;
use crate::diagnostic::ErrorClass;
use crate::front::{Fallible, Frame, Value, error};
use crate::host::Constant;
use crate::ir::{Binary, Compare};
use crate::types::Number::{self, *};
use crate::types::{Internal, Type};

pub(super) fn declare(table: &mut Table) {
    let cases = [I32, I64, U64]
        .into_iter()
        .cartesian_product(1..=3)
        .map(|(number, arity)| (vec![number; arity], Internal::Range(number).into()));
    table
        .function(
            "builtins.range",
            "start, stop=None, step=None",
            "Integers from `start`, up to but not including `stop`.",
        )
        .on(cases, range);
    for (index, name, doc) in
        [(0, "range.start", "Its first value."), (1, "range.stop", "Its bound."), (2, "range.step", "Its step.")]
    {
        table.attribute(name, doc).form(": integer", move |_, a| {
            Ok(if let Type::Internal(Internal::Range(number)) = a[0].ty {
                Some(Value::scalar(number, a[0].parts[index]))
            } else {
                None
            })
        });
    }
    table
        .function("builtins.len", "sequence", "How many items it has. For an array, the extent of its first axis.")
        .always("(sequence) -> int64", |frame, a| {
            Ok(match a[0].ty.constant() {
                Some(Constant::Str(text)) => frame.integer(text.chars().count() as i64),
                Some(Constant::Bytes(bytes)) => frame.integer(bytes.len() as i64),
                _ => Value::scalar(
                    I64,
                    frame.length(&a[0]).map_err(|_| error(format!("{} has no len()", a[0].ty)).about(&a[0]))?,
                ),
            })
        });
    table.function("builtins.enumerate", "iterable, start=0", "Pairs of a count and an item.").always(
        "(sequence, start) -> sequence",
        |frame, a| {
            frame.length(&a[0])?;
            let start = a.get(1).cloned().unwrap_or_else(|| frame.integer(0));
            let start =
                frame.wide_integer(&start).ok_or_else(|| error("enumerate() starts from an integer").about(&start))?;
            Ok(Value::new(
                Internal::Enumerate(Arc::new(a[0].ty.clone())),
                std::iter::once(start).chain(a[0].parts.clone()),
            ))
        },
    );
    table.function("builtins.zip", "*iterables", "Tuples of the sequences' items, until the shortest ends.").always(
        "(sequence, ...) -> sequence",
        |frame, a| {
            a.iter().try_for_each(|sequence| frame.length(sequence).map(drop))?;
            Ok(Value::new(
                Internal::Zip(a.iter().map(|it| it.ty.clone()).collect()),
                a.iter().flat_map(|it| it.parts.clone()),
            ))
        },
    );
    for (name, wrap, doc) in [
        ("builtins.reversed", Internal::Reversed as fn(_) -> _, "The items from last to first."),
        (
            "numba.literal_unroll",
            Internal::Unrolled,
            "Unrolls the loop over a tuple or a constant range, so that each item is a constant.",
        ),
    ] {
        table.function(name, "sequence", doc).always("(sequence) -> sequence", move |frame, a| {
            frame.length(&a[0]).map(|_| a[0].with(wrap(Arc::new(a[0].ty.clone())), &a[0].parts))
        });
    }
    table.function("builtins.tuple", "sequence=()", "The items of a sequence whose length is constant.").always(
        "(sequence) -> tuple",
        |frame, a| {
            let Some(sequence) = a.first() else { return Ok(Value::tuple([])) };
            let length = frame.length(sequence)?;
            let count = frame.ir.known_signed(length).filter(|&count| count <= 1024);
            let count =
                count.ok_or_else(|| error("tuple() needs a constant length, of at most 1024").about(sequence))?;
            Ok(Value::tuple((0..count).map(|index| frame.nth_constant(sequence, index)).collect::<Fallible<Vec<_>>>()?))
        },
    );
    table.function("builtins.sum", "iterable, start=0", "The sum of the items, in one thread.").always(
        "(sequence, start) -> number",
        |frame, a| {
            let start = a.get(1).cloned().map_or_else(|| frame.constant(&Constant::Int(0)), Ok)?;
            frame.reduce(&a[0], Some(start), &|frame, total, next| {
                frame.builtin("operator.add", &[total.clone(), next.clone()])
            })
        },
    );
    for (name, op, doc) in [
        ("builtins.any", Binary::Or, "Whether any item is true."),
        ("builtins.all", Binary::And, "Whether every item is true."),
    ] {
        table.function(name, "iterable", doc).always("(sequence) -> bool", move |frame, a| {
            let start = frame.boolean(op == Binary::And);
            frame.reduce(&a[0], Some(start), &|frame, so_far, next| {
                let truth = frame.truth(next)?;
                Ok(Value::scalar(Bool, frame.ir.binary(op, so_far.part(), truth)))
            })
        });
    }
}

fn range(frame: &mut Frame, arguments: &[Value]) -> Fallible {
    let number: Number = arguments[0].ty.number().unwrap_or(I64);
    let [zero, one] = [0, 1].map(|value| frame.ir.constant(number.scalar(), value));
    let parts = match arguments.iter().map(Value::part).collect_vec()[..] {
        [stop] => [zero, stop, one],
        [start, stop, step] => [start, stop, step],
        ref bounds => [bounds[0], bounds[1], one],
    };
    let message = "range() arg 3 must not be zero";
    if parts[2] == zero {
        return Err(error(message).at(arguments[2].at).class(ErrorClass::Value));
    }
    let is_zero = frame.ir.compare(Compare::Eq, parts[2], zero);
    frame.check(is_zero, "ValueError", message);
    Ok(Value::new(Internal::Range(number), parts))
}
