//! Errors as data, and their rendering as text.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use crate::source::Span;

/// One error, at one place in the user's source.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub class: ErrorClass,
    /// One line.
    pub message: String,
    pub primary: Label,
    /// Other places that explain it, such as where an offending type came from.
    pub related: Vec<Label>,
    /// The calls that led to the function at fault, innermost first.
    pub calls: Vec<Span>,
    /// Facts, such as the candidates of a failed call.
    pub notes: Vec<String>,
    /// What to do.
    pub help: Option<String>,
}

/// The exception that Numba raises for the same mistake. Ours is a `TypingError` that is also one of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorClass {
    Typing,
    Type,
    Value,
    Key,
    Index,
}

#[derive(Clone, Debug)]
pub struct Label {
    pub span: Span,
    pub text: String,
}

/// Longer chains of calls are shortened in the middle.
const MAX_CALLS_SHOWN: usize = 4;

impl Diagnostic {
    pub fn new(span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic {
            class: ErrorClass::Typing,
            message: message.into(),
            primary: Label { span, text: String::new() },
            related: Vec::new(),
            calls: Vec::new(),
            notes: Vec::new(),
            help: None,
        }
    }

    /// The message on a line of its own, then the marked source, notes and help. Control characters stay visible text.
    pub fn render(&self, colour: bool) -> String {
        let same_file = |label: &&Label| std::sync::Arc::ptr_eq(&label.span.file, &self.primary.span.file);
        let main = snippet(&self.primary, AnnotationKind::Primary)
            .annotations(self.related.iter().filter(same_file).map(|label| annotation(label, AnnotationKind::Context)));
        let elsewhere = self.related.iter().filter(|label| !same_file(label));
        let notes = self.notes.iter().cloned().chain(self.call_notes());
        let group = Level::ERROR
            .no_name()
            .primary_title(&self.message)
            .element(main)
            .elements(elsewhere.map(|label| snippet(label, AnnotationKind::Context)))
            .elements(notes.map(|note| Level::NOTE.message(visible(&note))))
            .elements(self.help.iter().map(|help| Level::HELP.message(visible(help))));
        if colour { Renderer::styled() } else { Renderer::plain() }.render(&[group])
    }

    fn call_notes(&self) -> Vec<String> {
        let note = |call: &Span| {
            let line = &call.file.text()[call.file.line_range(call.line())];
            format!("called from {}, line {}: {}", call.file.name(), call.line(), line.trim())
        };
        let mut notes: Vec<String> = self.calls.iter().map(note).collect();
        if notes.len() > MAX_CALLS_SHOWN {
            let hidden = MAX_CALLS_SHOWN - 2..notes.len() - 1;
            let summary = format!("through {} more calls", hidden.len());
            notes.splice(hidden, [summary]);
        }
        notes
    }
}

fn snippet(label: &Label, kind: AnnotationKind) -> Snippet<'_, annotate_snippets::Annotation<'_>> {
    let file = &label.span.file;
    Snippet::source(file.text()).path(visible(file.name())).annotation(annotation(label, kind))
}

/// Marks only a span's first line, so that a long statement does not fill the screen.
fn annotation(label: &Label, kind: AnnotationKind) -> annotate_snippets::Annotation<'_> {
    let start = label.span.range.start;
    let first_line = label.span.text().lines().next().unwrap_or_default();
    kind.span(start..start + first_line.len()).label((!label.text.is_empty()).then(|| visible(&label.text)))
}

fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() && c != '\n' {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}
