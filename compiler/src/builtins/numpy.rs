//! NumPy's elementary functions, on scalars.

use super::table::{ALL_FLOATS, COMPLEX, Table, closed};
use crate::ir::Unary;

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
}
