//! `%types`: the source, with each variable's type, and marks where it is slow or wrong.

use itertools::Itertools;

use super::float64;
use super::typing::{Function, Rule, type_name};
use crate::document::{Block, Document, Row};
use crate::syntax::python::Highlighted;
use crate::text::{Line, Style, counted};

/// The entry function is first, and the device functions that it calls follow.
pub fn types(functions: &[Function]) -> Document {
    let mut document = Document::default();
    for function in functions {
        document.push(Block::Heading(function.title(), function.place()));
        document.push(Block::Listing(Annotated::new(function).rows));
    }
    document.blocks.extend(verdict(functions));
    document
}

pub(super) fn verdict(functions: &[Function]) -> Option<Block> {
    let mistakes = functions.iter().map(|function| function.mistakes.len()).sum();
    let places = functions.iter().map(|function| float64::causes(function).len()).sum();
    let line = if mistakes > 0 {
        let summary = format!("This does not compile: {}.", counted(mistakes, "error"));
        Line::new(Style::Error, summary).with(Style::Faint, " Types are shown as far as they were inferred.")
    } else if places > 0 {
        Line::new(Style::Warning, format!("float64 enters float32 arithmetic in {}.", counted(places, "place")))
            .with(Style::Faint, " Most GPUs run float64 between 2 and 64 times slower than float32.")
    } else {
        return None;
    };
    Some(Block::Paragraph(line))
}

pub(super) struct Annotated<'a> {
    pub source: Highlighted<'a>,
    /// One for each line of the source.
    pub rows: Vec<Row>,
}

impl<'a> Annotated<'a> {
    pub fn new(function: &'a Function) -> Annotated<'a> {
        let mut source = Highlighted::new(&function.source);
        let mut rows = vec![Row::default(); source.line_count()];
        for step in &function.steps {
            match step.rule {
                Rule::Pruned => source.dim(step.range.clone()),
                _ if step.is_expression() || matches!(step.rule, Rule::Assign(_)) => {
                    source.tip(step.range.clone(), &step.ty);
                }
                _ => {}
            }
        }
        let asides = function.steps.iter().filter_map(|step| {
            let typed = |name: &str| Line::from(name).with(Style::Faint, ": ").then(type_name(&step.ty));
            let aside = match (&step.rule, step.binds()) {
                (Rule::Pruned, _) => Line::new(Style::Faint, "never runs"),
                (Rule::Widen { from, .. }, Some(name)) => typed(name).with(Style::Faint, format!(" (was {from})")),
                (Rule::Join { .. }, Some(name)) => typed(name).with(Style::Faint, " (after the branches meet)"),
                (_, name) => typed(name?),
            };
            Some((source.line_of(step.range.start), aside))
        });
        for (line, aside) in asides.unique_by(|(line, aside)| (*line, aside.text())) {
            rows[line].asides.push(aside);
        }
        for cause in float64::causes(function) {
            let note = Line::new(Style::Warning, "float64: ").plain(format!("{}. {}", cause.reason, cause.fix));
            rows[source.line_of(cause.range.start)].notes.push((Style::Warning, note));
            source.mark(cause.range, Style::Warning);
        }
        for mistake in &function.mistakes {
            let message = Line::new(Style::Error, "error: ").plain(&mistake.message);
            let notes = mistake.notes.iter().flat_map(|note| note.lines()).map(Line::from);
            let notes = std::iter::once(message).chain(notes).map(|note| (Style::Error, note));
            rows[source.line_of(mistake.range.start)].notes.extend(notes);
            source.mark(mistake.range.clone(), Style::Error);
        }
        for (index, row) in rows.iter_mut().enumerate() {
            row.gutter = (function.first_line as usize + index).to_string();
            row.code = source.line(index, true);
        }
        Annotated { source, rows }
    }
}
