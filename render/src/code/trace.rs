//! `%trace`: each step of inference, under the line that it is about.

use std::collections::HashSet;

use itertools::Itertools;

use super::annotated::{Annotated, verdict};
use super::float64;
use super::typing::{Function, Rule, Step, type_name};
use crate::document::{Block, Document, Row};
use crate::text::{Line, Style};

#[derive(Debug, thiserror::Error)]
#[error("no variable is named {name:?}")]
pub struct UnknownVariable {
    pub name: String,
    pub known: Vec<String>,
}

/// With a `variable`, shows only the lines that give it a type or read it. `ptx` is as for [`super::types`].
pub fn trace(
    functions: &[Function],
    variable: Option<&str>,
    ptx: impl FnOnce() -> Option<String>,
) -> Result<Document, UnknownVariable> {
    let (mut document, causes) = (Document::default(), float64::causes(functions));
    for (at, function) in functions.iter().enumerate() {
        let rows = rows(function, Annotated::new(functions, at, &causes), variable);
        if !rows.is_empty() {
            let following = variable.map(|name| format!(", following {name}")).unwrap_or_default();
            document.push(Block::Heading(function.title(), function.place().plain(following)));
            document.push(Block::Listing(rows));
        }
    }
    if let Some(name) = variable.filter(|_| document.blocks.is_empty()) {
        let known = functions.iter().flat_map(|function| &function.steps).filter_map(Step::binds);
        return Err(UnknownVariable { name: name.into(), known: known.unique().map(String::from).collect() });
    }
    document.blocks.extend(verdict(functions, &causes, ptx));
    Ok(document)
}

fn rows(function: &Function, Annotated { source, mut rows }: Annotated, variable: Option<&str>) -> Vec<Row> {
    let line_of = |step: &Step| source.line_of(step.range.start);
    let is_parameter = |step: &Step| function.parameter_steps().contains(step);
    let assigning = function.steps.iter().filter(|step| step.binds() == variable && !is_parameter(step));
    let assigning: HashSet<usize> =
        assigning.filter(|step| matches!(step.rule, Rule::Assign(_))).map(line_of).collect();
    // A variable's type is among the arguments of whatever reads it, so a read is a step only of the one followed.
    let concerns = |step: &&Step| match (variable, &step.rule) {
        (wanted, Rule::Variable(name)) => wanted == Some(name),
        (None, _) => true,
        (Some(wanted), _) => step.binds().map_or(assigning.contains(&line_of(step)), |name| name == wanted),
    };
    // An unrolled loop repeats its steps, and a line may read one variable many times.
    let steps = function.steps.iter().filter(concerns);
    for step in steps.unique_by(|step| (line_of(step), function.quote(&step.range), &step.ty, &step.rule)) {
        let row = &mut rows[line_of(step)];
        let subject = step.binds().map_or_else(|| function.quote(&step.range), String::from);
        let subject = if step.is_expression() && subject == function.name { "its result".into() } else { subject };
        let why = if is_parameter(step) { "the argument's type".into() } else { explain(step) };
        let notable = matches!(step.rule, Rule::Join { .. } | Rule::Widen { .. } | Rule::Pruned | Rule::Float64 { .. });
        let ty = match &step.rule {
            Rule::Float64 { culprit } => culprit,
            Rule::Pruned => "",
            Rule::Builtin { .. } if step.ty == "none" => "",
            _ => &step.ty,
        };
        let why = Line::new(if notable { Style::Plain } else { Style::Faint }, why);
        row.details.push([subject.into(), type_name(ty), why]);
        row.unfolded |= notable || variable.is_some() || !row.notes.is_empty();
    }
    if variable.is_some() {
        rows.retain(|row| !row.details.is_empty());
        rows.iter_mut().for_each(|row| row.asides.clear());
    }
    rows
}

fn explain(step: &Step) -> String {
    let ty = &step.ty;
    match &step.rule {
        Rule::Literal => "a literal".into(),
        Rule::Variable(_) => "read".into(),
        Rule::Captured => "captured from outside, as a constant".into(),
        Rule::Builtin { name, arguments } => overload(name, arguments),
        Rule::Call { name, arguments } => format!("returned by the device function {name}({})", arguments.join(", ")),
        Rule::Cast { from } => format!("cast implicitly from {from}"),
        Rule::Assign(_) => "assigned".into(),
        Rule::Join { from, .. } => format!("paths meet: {} unify to {ty}", from.iter().unique().join(" and ")),
        Rule::Widen { from, .. } => format!("enters the loop as {from}, and the loop's body widens it"),
        Rule::Pruned => "pruned: a constant condition rules this out, so it is not typed".into(),
        Rule::Float64 { .. } => "makes a float32 operation run in float64".into(),
    }
}

/// A builtin with the types that it took, spelt as the source would have it.
fn overload(name: &str, arguments: &[String]) -> String {
    let (family, member) = name.split_once('.').unwrap_or_default();
    let symbol = symbol(member).filter(|_| family == "operator");
    match (family, member, arguments, symbol) {
        (_, _, [], _) => format!("the builtin {name}"),
        (_, _, [left, right], Some(symbol)) => format!("{left} {symbol} {right}"),
        (_, _, [only], Some(symbol)) => format!("{symbol}{only}"),
        ("operator", "getitem", [owner, index], _) => format!("{owner} indexed by {index}"),
        ("operator", "setitem", [owner, ..], _) => format!("a store in {owner}"),
        ("operator", "contains", [sequence, item], _) => format!("{item} in {sequence}"),
        ("builtins", "getattr", [owner], _) => format!("a field of {}", owner.split('(').next().unwrap_or(owner)),
        ("builtins", ..) => format!("{}({})", member.trim_end_matches(".__call__"), arguments.join(", ")),
        ("array" | "number" | "tuple" | "range", _, [owner], _) => format!("{owner}.{member}"),
        ("array" | "number" | "tuple", _, [owner, rest @ ..], _) => format!("{owner}.{member}({})", rest.join(", ")),
        _ => format!("{}({})", name.trim_end_matches(".__call__"), arguments.join(", ")),
    }
}

/// How Python spells a function of its `operator` module.
fn symbol(function: &str) -> Option<&'static str> {
    #[rustfmt::skip]
    const SYMBOLS: [(&str, &str); 25] = [
        ("add", "+"), ("sub", "-"), ("mul", "*"), ("truediv", "/"), ("floordiv", "//"), ("mod", "%"), ("pow", "**"),
        ("matmul", "@"), ("lshift", "<<"), ("rshift", ">>"), ("and_", "&"), ("or_", "|"), ("xor", "^"),
        ("eq", "=="), ("ne", "!="), ("lt", "<"), ("le", "<="), ("gt", ">"), ("ge", ">="), ("is_", "is"),
        ("is_not", "is not"), ("neg", "-"), ("pos", "+"), ("invert", "~"), ("not_", "not "),
    ];
    SYMBOLS.into_iter().find_map(|(name, symbol)| (name == function).then_some(symbol))
}
