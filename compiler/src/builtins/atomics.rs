//! Atomic updates of array elements. Each gives the value that was there before.

use super::table::Table;
use crate::front::{Array, Fallible, Frame, Value, error};
use crate::ir::{self, Atomic, Binary, Cast, Compare, Exit, Op, Unary};
use crate::types::Number::{self, *};
use crate::types::Type;

const WORDS: &[Number] = &[I32, I64, U32, U64];
const UNSIGNED_WORDS: &[Number] = &[U32, U64];
const NUMBERS: &[Number] = &[F32, F64, I32, I64, U32, U64];

/// From the element's type, its address and the operand to the old value.
type Update = fn(&mut ir::Builder, Number, ir::Value, ir::Value) -> ir::Value;

pub(super) fn declare(table: &mut Table) {
    let updates: [(&str, &'static [Number], &str, Update); 12] = [
        ("add", NUMBERS, "Adds to an element.", add),
        ("sub", NUMBERS, "Subtracts from an element.", |ir, number, address, value| {
            let negated =
                if number.is_float() { ir.unary(Unary::FNeg, value) } else { ir.binary_with(Binary::Mul, value, -1) };
            add(ir, number, address, negated)
        }),
        ("and_", WORDS, "Bitwise and, into an element.", |ir, _, address, value| {
            native(ir, Atomic::And, address, value)
        }),
        ("or_", WORDS, "Bitwise or, into an element.", |ir, _, address, value| native(ir, Atomic::Or, address, value)),
        ("xor", WORDS, "Bitwise exclusive or, into an element.", |ir, _, address, value| {
            native(ir, Atomic::Xor, address, value)
        }),
        ("exch", NUMBERS, "Replaces an element.", |ir, number, address, value| {
            let bits = ir.cast(Cast::Bits, value, number.scalar().as_integer());
            let old = native(ir, Atomic::Exchange, address, bits);
            ir.cast(Cast::Bits, old, number.scalar())
        }),
        ("inc", UNSIGNED_WORDS, "Adds one to an element, or makes it 0 if it has reached the value.", increment),
        (
            "dec",
            UNSIGNED_WORDS,
            "Takes one from an element, or makes it the value if it is 0 or above the value.",
            decrement,
        ),
        (
            "max",
            NUMBERS,
            "Raises an element to the value. A NaN on either side changes nothing.",
            extreme::<true, false>,
        ),
        (
            "min",
            NUMBERS,
            "Lowers an element to the value. A NaN on either side changes nothing.",
            extreme::<false, false>,
        ),
        ("nanmax", NUMBERS, "As `max`, but a NaN in the array is replaced.", extreme::<true, true>),
        ("nanmin", NUMBERS, "As `min`, but a NaN in the array is replaced.", extreme::<false, true>),
    ];
    for (name, numbers, doc, update) in updates {
        table.function(format!("cuda.atomic.{name}"), "ary, idx, val", doc).always(
            "(array, index, value) -> old value",
            move |frame, a| {
                let (number, address) = element(frame, name, numbers, &a[0], &a[1])?;
                let value = frame.cast(&a[2], &number.into())?.part();
                Ok(Value::scalar(number, update(&mut frame.ir, number, address, value)))
            },
        );
    }
    table
        .function("cuda.atomic.cas", "ary, idx, old, val", "Replaces an element if it has the expected bits.")
        .always("(array, index, expected, value) -> old value", swap);
    table.function("cuda.atomic.compare_and_swap", "ary, old, val", "`cas` on the first element.").always(
        "(array, expected, value) -> old value",
        |frame, a| {
            let first = Value::tuple(vec![frame.integer(0); Array::of(&a[0])?.ty.ndim]);
            swap(frame, &[a[0].clone(), first, a[1].clone(), a[2].clone()])
        },
    );
}

fn element(
    frame: &mut Frame,
    name: &str,
    numbers: &[Number],
    container: &Value,
    index: &Value,
) -> Fallible<(Number, ir::Value)> {
    if !matches!(container.ty, Type::Array(_)) {
        let help = format!("give the array and the index apart, as in `cuda.atomic.{name}(a, i, ...)`");
        return Err(error(format!("cuda.atomic.{name} updates an array, not {}", container.ty))
            .about(container)
            .help(help));
    }
    let array = Array::writable(container)?;
    let Some(number) = array.ty.element.number().filter(|number| numbers.contains(number)) else {
        let supported = itertools::join(numbers, ", ");
        return Err(error(format!("cuda.atomic.{name} does not support {}", array.ty.element))
            .about(container)
            .help(format!("use an array of {supported}")));
    };
    if !array.ty.aligned {
        return Err(error("an atomic needs aligned elements")
            .about(container)
            .help("make the record dtype with `align=True`"));
    }
    match frame.select(container, index)? {
        (element, true) => Ok((number, element.address)),
        _ => {
            let message =
                format!("cuda.atomic.{name} needs an integer for each of this array's {} dimensions", array.ty.ndim);
            Err(error(message).about(index).help("give a tuple, as in `(row, column)`"))
        }
    }
}

fn swap(frame: &mut Frame, arguments: &[Value]) -> Fallible {
    let (number, address) = element(frame, "cas", NUMBERS, &arguments[0], &arguments[1])?;
    let word = number.scalar().as_integer();
    let mut bits =
        |value: &Value| frame.cast(value, &number.into()).map(|it| frame.ir.cast(Cast::Bits, it.part(), word));
    let operands = [address, bits(&arguments[2])?, bits(&arguments[3])?];
    let old = frame.ir.compute(Op::CompareAndSwap, &operands, word);
    Ok(Value::scalar(number, frame.ir.cast(Cast::Bits, old, number.scalar())))
}

fn native(ir: &mut ir::Builder, op: Atomic, address: ir::Value, value: ir::Value) -> ir::Value {
    ir.compute(Op::Atomic(op), &[address, value], ir.ty(value))
}

fn add(ir: &mut ir::Builder, number: Number, address: ir::Value, value: ir::Value) -> ir::Value {
    native(ir, if number.is_float() { Atomic::FAdd } else { Atomic::Add }, address, value)
}

fn increment(ir: &mut ir::Builder, number: Number, address: ir::Value, limit: ir::Value) -> ir::Value {
    if number == U32 {
        return native(ir, Atomic::Increment, address, limit);
    }
    retry(ir, number, address, |ir, old| {
        let (wraps, next, zero) =
            (ir.compare(Compare::ULe, limit, old), ir.binary_with(Binary::Add, old, 1), ir.like(old, 0));
        ir.select(wraps, zero, next)
    })
}

fn decrement(ir: &mut ir::Builder, number: Number, address: ir::Value, limit: ir::Value) -> ir::Value {
    if number == U32 {
        return native(ir, Atomic::Decrement, address, limit);
    }
    retry(ir, number, address, |ir, old| {
        let next = ir.binary_with(Binary::Sub, old, 1);
        ir.binary(Binary::UMin, next, limit)
    })
}

fn extreme<const RAISES: bool, const REPLACES_NAN: bool>(
    ir: &mut ir::Builder,
    number: Number,
    address: ir::Value,
    value: ir::Value,
) -> ir::Value {
    if !number.is_float() {
        let ops = if RAISES { [Atomic::UMax, Atomic::SMax] } else { [Atomic::UMin, Atomic::SMin] };
        return native(ir, ops[usize::from(number.is_signed())], address, value);
    }
    retry(ir, number, address, |ir, old| {
        let mut wins = if RAISES { ir.compare(Compare::FLt, old, value) } else { ir.compare(Compare::FLt, value, old) };
        if REPLACES_NAN {
            let is_nan = ir.compare(Compare::FNe, old, old);
            wins = ir.binary(Binary::Or, wins, is_nan);
        }
        ir.select(wins, value, old)
    })
}

/// An update that PTX lacks, as a loop around compare-and-swap. It ends early if there is nothing to change.
fn retry(
    ir: &mut ir::Builder,
    number: Number,
    address: ir::Value,
    update: impl FnOnce(&mut ir::Builder, ir::Value) -> ir::Value,
) -> ir::Value {
    let word = number.scalar().as_integer();
    let (first, head, done) = (ir.compute(Op::LoadVolatile, &[address], word), ir.new_block(), ir.new_block());
    ir.exit(Exit::Jump(head, vec![first]));
    ir.block = head;
    let seen = ir.parameter(head, word);
    let old = ir.cast(Cast::Bits, seen, number.scalar());
    let new = update(ir, old);
    let new = ir.cast(Cast::Bits, new, word);
    let unless_same_as_seen = |ir: &mut ir::Builder, bits| {
        let is_same = ir.compare(Compare::Eq, bits, seen);
        let [same, different] = ir.branch(is_same);
        ir.block = same;
        ir.exit(Exit::Jump(done, Vec::new()));
        ir.block = different;
    };
    unless_same_as_seen(ir, new);
    let found = ir.compute(Op::CompareAndSwap, &[address, seen, new], word);
    unless_same_as_seen(ir, found);
    ir.exit(Exit::Jump(head, vec![found]));
    ir.block = done;
    old
}
