//! `%trace`: each step of inference, under the line that it is about.

use std::collections::HashSet;

use itertools::Itertools;

use super::annotated::{Annotated, verdict};
use super::typing::{Function, Rule, Step, type_name};
use crate::document::{Block, Document, Row};
use crate::text::{Line, Style};

#[derive(Debug, thiserror::Error)]
#[error("no variable is named {name:?}")]
pub struct UnknownVariable {
    pub name: String,
    pub known: Vec<String>,
}

/// With a `variable`, shows only the lines that give it a type or read it.
pub fn trace(functions: &[Function], variable: Option<&str>) -> Result<Document, UnknownVariable> {
    let mut document = Document::default();
    for function in functions {
        let rows = rows(function, variable);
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
    document.blocks.extend(verdict(functions));
    Ok(document)
}

fn rows(function: &Function, variable: Option<&str>) -> Vec<Row> {
    let Annotated { source, mut rows } = Annotated::new(function);
    let line_of = |step: &Step| source.line_of(step.range.start);
    let is_parameter = |step: &Step| {
        let position = function.steps.iter().take(function.parameters.len()).position(|first| first == step);
        position.is_some_and(|at| step.binds() == Some(&function.parameters[at].0))
    };
    let assigning = function.steps.iter().filter(|step| step.binds() == variable && !is_parameter(step));
    let assigning: HashSet<usize> =
        assigning.filter(|step| matches!(step.rule, Rule::Assign(_))).map(line_of).collect();
    let concerns = |step: &&Step| match (variable, &step.rule) {
        (None, _) => true,
        (Some(wanted), Rule::Variable(name)) if name == wanted => true,
        (Some(wanted), _) => step.binds().map_or(assigning.contains(&line_of(step)), |name| name == wanted),
    };
    // An unrolled loop repeats its steps, and a line may read one variable many times.
    let steps = function.steps.iter().filter(concerns);
    for step in steps.unique_by(|step| (line_of(step), function.quote(&step.range), &step.ty, &step.rule)) {
        let row = &mut rows[line_of(step)];
        let subject = step.binds().map_or_else(|| function.quote(&step.range), String::from);
        let why = if is_parameter(step) { "the argument's type".into() } else { explain(step) };
        let notable = matches!(step.rule, Rule::Join { .. } | Rule::Widen { .. } | Rule::Pruned | Rule::Float64 { .. });
        let ty = if step.rule == Rule::Pruned { Line::default() } else { type_name(&step.ty) };
        row.details.push([subject.into(), ty, Line::new(if notable { Style::Plain } else { Style::Faint }, why)]);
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
        Rule::Variable(_) => "a variable".into(),
        Rule::Captured => "captured from outside, as a constant".into(),
        Rule::Builtin { name, arguments } if arguments.is_empty() => format!("the builtin {name}"),
        Rule::Builtin { name, arguments } => match arguments.as_slice() {
            [left, right] if !name.starts_with(char::is_alphabetic) && !name.starts_with(['[', '.']) => {
                format!("{left} {name} {right}")
            }
            _ => format!("{name}({})", arguments.join(", ")),
        },
        Rule::Call { name, arguments } => format!("returned by the device function {name}({})", arguments.join(", ")),
        Rule::Cast { from } => format!("cast implicitly from {from}"),
        Rule::Assign(_) => "assigned".into(),
        Rule::Join { from, .. } => format!("paths meet: {} unify to {ty}", from.iter().unique().join(" and ")),
        Rule::Widen { from, .. } => format!("enters the loop as {from}, and the loop's body widens it"),
        Rule::Pruned => "pruned: a constant condition rules this out, so it is not typed".into(),
        Rule::Float64 { culprit } => format!("this {culprit} makes a float32 operation run in float64"),
    }
}
