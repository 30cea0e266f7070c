//! The plain listing that `inspect_types()` prints.

use itertools::Itertools;
use warpbook_compiler::Trace;
use warpbook_compiler::trace::{FunctionTrace, Step};

/// Each function's source, with a comment for the variables that each line binds.
pub fn annotated_source(trace: &Trace) -> String {
    trace.functions.iter().map(function).join("\n")
}

fn function(trace: &FunctionTrace) -> String {
    let span = trace.definition.span();
    let file = &span.file;
    let assigned = trace.events.iter().filter_map(|event| match &event.step {
        Step::Assign(name) => Some((file.position(event.range.start).0, format!("{name}: {}", event.ty))),
        _ => None,
    });
    let assigned = assigned.unique().into_group_map();
    let types = trace.parameters.iter().map(|(_, ty)| ty).format(", ");
    let returns = trace.returns.as_ref().map_or("?".into(), ToString::to_string);
    let mut text = format!("# {} ({types}) -> {returns}\n", trace.definition.name());
    text += &format!("# {}, line {}\n", file.name(), span.line());
    let indent = span.range.start - file.line_range(span.line()).start;
    for (number, line) in (span.line()..).zip(span.text().lines()) {
        let blanks = line.bytes().take(indent).take_while(u8::is_ascii_whitespace).count();
        text += line[blanks..].trim_end();
        text.extend(assigned.get(&number).map(|bound| format!("  # {}", bound.join(", "))));
        text.push('\n');
    }
    text
}
