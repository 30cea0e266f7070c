//! Follows float64 arithmetic in a float32 kernel back to where it starts, and words the fix.

use std::collections::HashMap;
use std::ops::Range;

use itertools::Itertools;

use super::typing::{Function, Rule, Step};

pub(super) struct Cause {
    pub range: Range<usize>,
    pub reason: String,
    pub fix: String,
}

/// One for each place to fix. Arithmetic that is float64 only as a consequence of another place is left out.
pub(super) fn causes(function: &Function) -> Vec<Cause> {
    // What each variable was last given, and how each range was last typed, as indices of steps.
    let (mut assigned, mut typed) = (HashMap::new(), HashMap::new());
    // For a variable's step, the step of the value that it holds.
    let mut origins: HashMap<usize, usize> = HashMap::new();
    let mut promoted: Vec<&Range<usize>> = Vec::new();
    let mut causes = Vec::new();
    let steps = &function.steps;
    for (at, step) in steps.iter().enumerate() {
        match &step.rule {
            Rule::Assign(name) => {
                let value = at.checked_sub(1).filter(|&before| steps[before].is_expression());
                let scalar = value.filter(|&value| is_number(&steps[value].ty));
                assigned.insert(name, scalar.map_or(at, |value| *origins.get(&value).unwrap_or(&value)));
            }
            Rule::Variable(name) => origins.extend(assigned.get(name).map(|&origin| (at, origin))),
            Rule::Float64 { culprit } => {
                let operand = typed.get(&step.range).copied();
                // An integer is rightly an integer where it is made, so it is converted where it is used.
                let origin = operand.map(|at| *origins.get(&at).filter(|_| !is_integer(culprit)).unwrap_or(&at));
                let origin = origin.map_or(step, |at| &steps[at]);
                let within = |inner: &&Range<usize>| origin.range.start <= inner.start && inner.end <= origin.range.end;
                if !promoted.iter().any(within) {
                    causes.extend(cause(function, origin, culprit));
                }
                promoted.push(&step.range);
            }
            _ => {}
        }
        if step.is_expression() {
            typed.insert(&step.range, at);
        }
    }
    causes.into_iter().unique_by(|cause| cause.range.clone()).collect()
}

fn is_integer(ty: &str) -> bool {
    ty.starts_with("int") || ty.starts_with("uint")
}

fn is_number(ty: &str) -> bool {
    (is_integer(ty) || ty.starts_with("float") || ty.starts_with("complex")) && !ty.contains('[')
}

/// `None` where the user asked for float64 by name.
fn cause(function: &Function, origin: &Step, culprit: &str) -> Option<Cause> {
    let text = function.quote(&origin.range);
    let narrow = if culprit.starts_with("complex") { "complex64" } else { "float32" };
    let ty = if origin.is_expression() { &origin.ty } else { culprit };
    let wrap = format!("Write {narrow}({text})");
    let is_parameter = |name| function.parameters.iter().any(|(parameter, _)| parameter == name);
    let (reason, fix) = match &origin.rule {
        Rule::Builtin { .. } | Rule::Call { .. } if is_cast_to_float64(&text) => return None,
        _ if is_integer(ty) => (format!("{text} is {ty}, and {ty} with float32 gives float64"), format!("{wrap}.")),
        Rule::Literal => (
            format!("the literal {text} is {ty}, and so is any float32 that meets it"),
            format!("{wrap}, or use @cuda.jit(literals=\"weak\")."),
        ),
        Rule::Assign(name) if is_parameter(name) => (
            format!("the argument {name} is {ty}, and so is any float32 that meets it"),
            format!("Pass np.{narrow}(…), or write {narrow}({name}) where it is used."),
        ),
        Rule::Builtin { name, arguments } if name == "/" && arguments.iter().all(|ty| is_integer(ty)) => {
            (format!("{text} divides integers, which gives float64"), format!("Convert both sides with {narrow}(…)."))
        }
        Rule::Builtin { arguments, .. } if arguments.first().is_some_and(|array| array.contains('[')) => (
            format!("{text} comes from an array of {ty}"),
            format!("Make that array {narrow}, or write {narrow}({text})."),
        ),
        _ => (format!("{text} is {ty}, and so is any float32 that meets it"), format!("{wrap}.")),
    };
    Some(Cause { range: origin.range.clone(), reason, fix })
}

fn is_cast_to_float64(text: &str) -> bool {
    let callee = text.split_once('(').filter(|_| text.ends_with(')')).and_then(|(callee, _)| callee.rsplit('.').next());
    matches!(callee, Some("float64" | "double" | "complex128"))
}
