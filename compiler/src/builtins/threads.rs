//! Where a thread is in the grid, and how threads wait for each other.

use std::sync::Arc;

use super::table::{Table, case};
use crate::diagnostic::ErrorClass;
use crate::front::{Fallible, Frame, Value, error};
use crate::ir::{self, Binary, Compare, Op, Register, Ty};
use crate::types::Number::{I32, I64, U32};
use crate::types::{Internal, TupleClass};

pub(super) fn declare(table: &mut Table) {
    let class = Arc::new(TupleClass {
        name: "Dim3".into(),
        fields: ["x", "y", "z"].map(String::from).into(),
        defaults: Vec::new(),
    });
    for (name, register, doc) in [
        ("cuda.threadIdx", Register::ThreadIdx as fn(u8) -> _, "The thread's position in its block."),
        ("cuda.blockIdx", Register::BlockIdx, "The block's position in the grid."),
        ("cuda.blockDim", Register::BlockDim, "The shape of a block, in threads."),
        ("cuda.gridDim", Register::GridDim, "The shape of the grid, in blocks."),
    ] {
        let class = class.clone();
        table.variable(name, doc).always(": x, y and z, int32 each", move |frame, _| {
            Ok(Value::named_tuple(
                (0..3).map(|axis| Value::scalar(I32, read(frame, register(axis)))),
                Some(class.clone()),
            ))
        });
    }
    table.function("cuda.grid", "ndim", "The thread's position in the whole grid.").always(
        "(1, 2 or 3) -> int64, or a tuple of them",
        |frame, a| {
            per_axis(frame, &a[0], |frame, axis| {
                let [block, size, thread] =
                    [Register::BlockIdx, Register::BlockDim, Register::ThreadIdx].map(|it| read_wide(frame, it(axis)));
                let first = frame.ir.binary(Binary::Mul, block, size);
                frame.ir.binary(Binary::Add, first, thread)
            })
        },
    );
    table.function("cuda.gridsize", "ndim", "The shape of the whole grid, in threads.").always(
        "(1, 2 or 3) -> int64, or a tuple of them",
        |frame, a| {
            per_axis(frame, &a[0], |frame, axis| {
                let [blocks, size] = [Register::GridDim, Register::BlockDim].map(|it| read_wide(frame, it(axis)));
                frame.ir.binary(Binary::Mul, blocks, size)
            })
        },
    );
    declare_waits(table);
}

fn declare_waits(table: &mut Table) {
    table
        .function("cuda.syncthreads", "", "Waits for every thread of the block, and makes their stores visible to it.")
        .always("()", |frame, _| {
            let barrier = frame.ir.constant(Ty::I32, 0);
            Ok(effect(frame, "llvm.nvvm.barrier.cta.sync.aligned.all", &[barrier]))
        });
    for (name, intrinsic, result, doc) in [
        (
            "count",
            "llvm.nvvm.barrier.cta.red.popc.aligned.all",
            Ty::I32,
            "A barrier that counts the threads whose predicate holds.",
        ),
        (
            "and",
            "llvm.nvvm.barrier.cta.red.and.aligned.all",
            Ty::I1,
            "A barrier that gives 1 if every thread's predicate holds.",
        ),
        (
            "or",
            "llvm.nvvm.barrier.cta.red.or.aligned.all",
            Ty::I1,
            "A barrier that gives 1 if any thread's predicate holds.",
        ),
    ] {
        table.function(format!("cuda.syncthreads_{name}"), "predicate", doc).scalars(
            case(&[I32], I32),
            move |frame, _, a| {
                let arguments = [frame.ir.constant(Ty::I32, 0), frame.ir.compare_with(Compare::Ne, a[0], 0)];
                let outcome = frame.ir.compute(Op::Intrinsic(intrinsic), &arguments, result);
                frame.ir.resize(outcome, false, Ty::I32)
            },
        );
    }
    for (name, intrinsic, doc) in [
        (
            "cuda.threadfence",
            "llvm.nvvm.membar.gl",
            "Orders the thread's memory accesses, as the whole device sees them.",
        ),
        (
            "cuda.threadfence_block",
            "llvm.nvvm.membar.cta",
            "Orders the thread's memory accesses, as its block sees them.",
        ),
        (
            "cuda.threadfence_system",
            "llvm.nvvm.membar.sys",
            "Orders the thread's memory accesses, as the host and other devices see them.",
        ),
    ] {
        table.function(name, "", doc).always("()", move |frame, _| Ok(effect(frame, intrinsic, &[])));
    }
    table
        .function("cuda.nanosleep", "ns", "Suspends the thread for about this many nanoseconds.")
        .on(case(&[U32], crate::Type::None), |frame, a| Ok(effect(frame, "llvm.nvvm.nanosleep", &a[0].parts)));
    table
        .function(
            "cuda.cg.this_grid",
            "",
            "The group of all threads in the grid. The launch becomes cooperative, so all its blocks must fit at once.",
        )
        .always("() -> GridGroup", |frame, _| {
            frame.require_cooperative_launch();
            Ok(Value::new(Internal::GridGroup, []))
        });
    table.method("grid_group.sync", "self", "Waits for every thread of the grid.").always("()", |frame, _| {
        frame.ir.emit(Op::GridSync, &[], &[]);
        Ok(Value::none())
    });
}

pub(super) fn read(frame: &mut Frame, register: Register) -> ir::Value {
    frame.ir.compute(Op::Read(register), &[], Ty::I32)
}

pub(super) fn read_wide(frame: &mut Frame, register: Register) -> ir::Value {
    let value = read(frame, register);
    frame.ir.resize(value, false, Ty::I64)
}

pub(super) fn effect(frame: &mut Frame, intrinsic: &'static str, arguments: &[ir::Value]) -> Value {
    frame.ir.emit(Op::Intrinsic(intrinsic), arguments, &[]);
    Value::none()
}

fn per_axis(frame: &mut Frame, ndim: &Value, along: fn(&mut Frame, u8) -> ir::Value) -> Fallible {
    match frame.known_integer(ndim) {
        Some(1) => Ok(Value::scalar(I64, along(frame, 0))),
        Some(count @ (2 | 3)) => Ok(Value::tuple((0..count as u8).map(|axis| Value::scalar(I64, along(frame, axis))))),
        Some(other) => {
            Err(error(format!("a grid has 1, 2 or 3 dimensions, not {other}")).at(ndim.at).class(ErrorClass::Value))
        }
        None => Err(error("the number of dimensions must be a constant: 1, 2 or 3").about(ndim)),
    }
}
