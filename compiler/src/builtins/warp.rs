//! What the lanes of a warp do together. A mask has a bit for each lane that takes part.

use super::table::Table;
use super::threads::{effect, read};
use crate::front::{Fallible, Frame, Value, error};
use crate::ir::{self, Binary, Cast, Op, Register, Ty};
use crate::types::Number::{Bool, I32, U32};
use crate::types::Type;

pub(super) fn declare(table: &mut Table) {
    table
        .variable("cuda.warpsize", "The lanes in a warp: 32.")
        .always(": int32", |frame, _| Ok(Value::scalar(I32, frame.ir.constant(Ty::I32, 32))));
    table
        .variable("cuda.laneid", "The thread's position in its warp.")
        .always(": int32", |frame, _| Ok(Value::scalar(I32, read(frame, Register::Lane))));
    table
        .function("cuda.lanemask_lt", "", "A mask of the lanes below this one.")
        .always("() -> uint32", |frame, _| Ok(Value::scalar(U32, read(frame, Register::LanesBelow))));
    table
        .function("cuda.activemask", "", "A mask of the lanes that are running this call together.")
        .always("() -> uint32", |frame, _| {
            Ok(Value::scalar(U32, frame.ir.compute(Op::Intrinsic("llvm.nvvm.activemask"), &[], Ty::I32)))
        });
    table.function("cuda.syncwarp", "mask=0xFFFFFFFF", "Waits for the lanes in the mask.").always(
        "(mask=0xFFFFFFFF)",
        |frame, a| {
            let all = frame.ir.constant(Ty::I32, u64::MAX);
            let mask = a.first().map_or(Ok(all), |mask| word(frame, mask, "Mask"))?;
            Ok(effect(frame, "llvm.nvvm.bar.warp.sync", &[mask]))
        },
    );
    for (name, parameters, intrinsic, clamp, doc) in [
        (
            "shfl_sync",
            "membermask, value, src_lane",
            "llvm.nvvm.shfl.sync.idx.i32",
            31,
            "The value that a given lane holds.",
        ),
        (
            "shfl_up_sync",
            "membermask, value, delta",
            "llvm.nvvm.shfl.sync.up.i32",
            0,
            "The value that a lower lane holds, or its own if there is none.",
        ),
        (
            "shfl_down_sync",
            "membermask, value, delta",
            "llvm.nvvm.shfl.sync.down.i32",
            31,
            "The value that a higher lane holds, or its own if there is none.",
        ),
        (
            "shfl_xor_sync",
            "membermask, value, lane_mask",
            "llvm.nvvm.shfl.sync.bfly.i32",
            31,
            "The value that the lane `laneid ^ lane_mask` holds.",
        ),
    ] {
        table.function(format!("cuda.{name}"), parameters, doc).always(
            "(mask, number, integer) -> number",
            move |frame, a| {
                let (mask, value, lane) =
                    (word(frame, &a[0], "Mask")?, number(frame, &a[1])?, word(frame, &a[2], "Lane")?);
                let clamp = frame.ir.constant(Ty::I32, clamp);
                let exchange = |ir: &mut ir::Builder, word| {
                    ir.compute(Op::Intrinsic(intrinsic), &[mask, word, lane, clamp], Ty::I32)
                };
                Ok(Value::new(value.ty, value.parts.into_iter().map(|part| by_words(&mut frame.ir, part, exchange))))
            },
        );
    }
    for (name, intrinsic, result, usage, doc) in [
        (
            "all_sync",
            "llvm.nvvm.vote.all.sync",
            Bool,
            "(mask, predicate) -> bool",
            "Whether the predicate holds in every lane of the mask.",
        ),
        (
            "any_sync",
            "llvm.nvvm.vote.any.sync",
            Bool,
            "(mask, predicate) -> bool",
            "Whether the predicate holds in any lane of the mask.",
        ),
        (
            "eq_sync",
            "llvm.nvvm.vote.uni.sync",
            Bool,
            "(mask, predicate) -> bool",
            "Whether the predicate is the same in every lane of the mask.",
        ),
        (
            "ballot_sync",
            "llvm.nvvm.vote.ballot.sync",
            I32,
            "(mask, predicate) -> int32",
            "A mask of the lanes in which the predicate holds.",
        ),
    ] {
        table.function(format!("cuda.{name}"), "mask, predicate", doc).always(usage, move |frame, a| {
            let arguments = [word(frame, &a[0], "Mask")?, predicate(frame, &a[1])?];
            Ok(Value::scalar(result, frame.ir.compute(Op::Intrinsic(intrinsic), &arguments, result.scalar())))
        });
    }
    table
        .function("cuda.match_any_sync", "mask, value", "A mask of the lanes that hold the same bits as this one.")
        .always("(mask, number) -> int32", |frame, a| {
            Ok(Value::new(
                I32,
                matching(frame, a, ["llvm.nvvm.match.any.sync.i32", "llvm.nvvm.match.any.sync.i64"], &[Ty::I32])?,
            ))
        });
    table
        .function(
            "cuda.match_all_sync",
            "mask, value",
            "The mask and True if all its lanes hold the same bits, and else 0 and False.",
        )
        .always("(mask, number) -> (int32, bool)", |frame, a| {
            let parts = matching(
                frame,
                a,
                ["llvm.nvvm.match.all.sync.i32p", "llvm.nvvm.match.all.sync.i64p"],
                &[Ty::I32, Ty::I1],
            )?;
            Ok(Value::new(Type::tuple(vec![Type::I32, Type::BOOL]), parts))
        });
}

fn word(frame: &mut Frame, value: &Value, role: &str) -> Fallible<ir::Value> {
    let wide = frame.wide_integer(value).filter(|_| value.ty != Type::BOOL);
    let wide = wide.ok_or_else(|| error(format!("{role} type must be an integer, not {}", value.ty)).about(value))?;
    Ok(frame.ir.resize(wide, true, Ty::I32))
}

fn predicate(frame: &mut Frame, value: &Value) -> Fallible<ir::Value> {
    if frame.wide_integer(value).is_none() {
        let problem = error(format!("Predicate must be an integer or boolean, not {}", value.ty));
        return Err(problem.about(value).help("compare it, as in `x != 0`"));
    }
    frame.truth(value)
}

fn number(frame: &mut Frame, value: &Value) -> Fallible {
    let number = value
        .ty
        .as_number()
        .ok_or_else(|| error(format!("lanes can exchange only numbers, not {}", value.ty)).about(value))?;
    frame.convert(value, &number.into())
}

/// Passes a scalar through `exchange`, 32 bits at a time.
fn by_words(
    ir: &mut ir::Builder,
    part: ir::Value,
    exchange: impl Fn(&mut ir::Builder, ir::Value) -> ir::Value,
) -> ir::Value {
    let ty = ir.ty(part);
    let bits = ir.cast(Cast::Bits, part, ty.as_integer());
    let pass = |ir: &mut ir::Builder, bits| {
        let word = ir.resize(bits, false, Ty::I32);
        let word = exchange(ir, word);
        ir.resize(word, false, ty.as_integer())
    };
    let mut result = pass(ir, bits);
    if ty.bits() == 64 {
        let high = ir.binary_with(Binary::LShr, bits, 32);
        let high = pass(ir, high);
        let high = ir.binary_with(Binary::Shl, high, 32);
        result = ir.binary(Binary::Or, result, high);
    }
    ir.cast(Cast::Bits, result, ty)
}

fn matching(
    frame: &mut Frame,
    arguments: &[Value],
    intrinsics: [&'static str; 2],
    results: &[Ty],
) -> Fallible<ir::Values> {
    let (mask, value) = (word(frame, &arguments[0], "Mask")?, number(frame, &arguments[1])?);
    let [part] = value.parts[..] else { return Err(error("lanes can match only real numbers").about(&value)) };
    let bits = frame.ir.cast(Cast::Bits, part, frame.ir.ty(part).as_integer());
    let is_wide = frame.ir.ty(bits) == Ty::I64;
    let bits = if is_wide { bits } else { frame.ir.resize(bits, false, Ty::I32) };
    Ok(frame.ir.emit(Op::Intrinsic(intrinsics[usize::from(is_wide)]), &[mask, bits], results))
}
