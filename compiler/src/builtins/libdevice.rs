//! `cuda.libdevice`: NVIDIA's library of device functions, under Numba's names and signatures.
//!
//! As in Numba, every integer is signed, and what a function writes through pointers joins its result in a tuple.

use itertools::Itertools;

use super::table::Table;
use crate::front::{Fallible, Frame, Value};
use crate::ir::Op;
use crate::types::Number::{self, *};
use crate::types::Type;

/// Functions of one float type throughout, by arity. Each also exists for float32, with `f` after its name.
const UNIFORM: [(usize, &str); 3] = [
    (
        1,
        "acos acosh asin asinh atan atanh cbrt ceil cos cosh cospi erf erfc erfcinv erfcx erfinv exp exp10 exp2 expm1 fabs \
         floor j0 j1 lgamma log log10 log1p log2 logb nearbyint normcdf normcdfinv rcbrt rint round rsqrt sin sinh sinpi \
         sqrt tan tanh tgamma trunc y0 y1",
    ),
    (2, "atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder"),
    (3, "fma"),
];

/// Arguments, result, results through pointers, and names. A final `*` stands for each of the four rounding modes.
type Family = (&'static [Number], Option<Number>, &'static [Number], &'static str);

const OTHERS: &[Family] = &[
    (&[I32], Some(I32), &[], "abs brev clz ffs popc"),
    (&[I32, I32], Some(I32), &[], "hadd max min mul24 mulhi rhadd uhadd umax umin umul24 umulhi urhadd"),
    (&[I32, I32, I32], Some(I32), &[], "byte_perm sad usad"),
    (&[I64], Some(I64), &[], "brevll llabs"),
    (&[I64], Some(I32), &[], "clzll ffsll popcll"),
    (&[I64, I64], Some(I64), &[], "llmax llmin mul64hi ullmax ullmin umul64hi"),
    (&[F32], Some(F32), &[], "fast_cosf fast_exp10f fast_expf fast_log10f fast_log2f fast_logf fast_sinf fast_tanf"),
    (&[F32], Some(F32), &[], "frcp_* frsqrt_rn fsqrt_* saturatef"),
    (&[F64], Some(F64), &[], "drcp_* dsqrt_*"),
    (&[F32, F32], Some(F32), &[], "fadd_* fsub_* fmul_* fdiv_* fast_fdividef fast_powf"),
    (&[F64, F64], Some(F64), &[], "dadd_* dmul_* ddiv_*"),
    (&[F32, F32, F32], Some(F32), &[], "fmaf_*"),
    (&[F64, F64, F64], Some(F64), &[], "fma_*"),
    (&[F32], Some(I16), &[], "float2half_rn"),
    (&[F32], Some(I32), &[], "finitef float2int_* float2uint_* float_as_int ilogbf isinff isnanf signbitf"),
    (&[F32], Some(I64), &[], "float2ll_* float2ull_* llrintf llroundf"),
    (&[F64], Some(F32), &[], "double2float_*"),
    (&[F64], Some(I32), &[], "double2hiint double2loint double2int_* double2uint_*"),
    (&[F64], Some(I32), &[], "ilogb isfinited isinfd isnand signbitd"),
    (&[F64], Some(I64), &[], "double2ll_* double2ull_* double_as_longlong llrint llround"),
    (&[I16], Some(F32), &[], "half2float"),
    (&[I32], Some(F32), &[], "int2float_* uint2float_* int_as_float"),
    (&[I32], Some(F64), &[], "int2double_rn uint2double_rn"),
    (&[I32, I32], Some(F64), &[], "hiloint2double"),
    (&[I64], Some(F32), &[], "ll2float_* ull2float_*"),
    (&[I64], Some(F64), &[], "ll2double_* ull2double_* longlong_as_double"),
    (&[I32, F32], Some(F32), &[], "jnf ynf"),
    (&[I32, F64], Some(F64), &[], "jn yn"),
    (&[F32, I32], Some(F32), &[], "ldexpf powif scalbnf"),
    (&[F64, I32], Some(F64), &[], "ldexp powi scalbn"),
    (&[F32], Some(F32), &[I32], "frexpf"),
    (&[F64], Some(F64), &[I32], "frexp"),
    (&[F32], Some(F32), &[F32], "modff"),
    (&[F64], Some(F64), &[F64], "modf"),
    (&[F32, F32], Some(F32), &[I32], "remquof"),
    (&[F64, F64], Some(F64), &[I32], "remquo"),
    (&[F32], None, &[F32, F32], "fast_sincosf sincosf sincospif"),
    (&[F64], None, &[F64, F64], "sincos sincospi"),
];

pub(super) fn declare(table: &mut Table) {
    for (arity, names) in UNIFORM {
        for (name, (suffix, float)) in names.split_whitespace().cartesian_product([("", F64), ("f", F32)]) {
            declare_one(table, &format!("{name}{suffix}"), &[float; 3][..arity], Some(float), &[]);
        }
    }
    for &(takes, result, written, names) in OTHERS {
        for name in names.split_whitespace() {
            let modes: &[&str] = if name.ends_with('*') { &["rd", "rn", "ru", "rz"] } else { &[""] };
            modes.iter().for_each(|mode| declare_one(table, &name.replace('*', mode), takes, result, written));
        }
    }
}

fn declare_one(table: &mut Table, name: &str, takes: &[Number], result: Option<Number>, written: &'static [Number]) {
    let symbol: &'static str = format!("__nv_{name}").leak();
    let gives = match (result, written) {
        (Some(only), []) => only.into(),
        _ => Type::tuple(result.iter().chain(written).map(|&number| number.into()).collect()),
    };
    let parameters = ["x", "x, y", "x, y, z"][takes.len() - 1];
    let builtin = table.function(format!("cuda.libdevice.{name}"), parameters, "See NVIDIA's libdevice User's Guide.");
    builtin.on([(takes.to_vec(), gives.clone())], move |frame, arguments| {
        call(frame, symbol, arguments, result, written, &gives)
    });
}

fn call(
    frame: &mut Frame,
    symbol: &'static str,
    arguments: &[Value],
    result: Option<Number>,
    written: &[Number],
    gives: &Type,
) -> Fallible {
    let places = written.iter().map(|number| frame.scratch(number.size())).collect_vec();
    let operands = arguments.iter().map(Value::part).chain(places.iter().copied()).collect_vec();
    let mut parts = frame.ir.emit(Op::Libdevice(symbol), &operands, result.map(Number::scalar).as_slice());
    for (&number, place) in written.iter().zip(places) {
        parts.extend(frame.load(&number.into(), place, number.size()).parts);
    }
    Ok(Value::new(gives.clone(), parts))
}
