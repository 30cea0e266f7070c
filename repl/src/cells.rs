//! Piped input as cells.

use warpbook_shell::Completeness;

use crate::lexer::{Lexer, Token, first_word, indentation, is_clause};

/// Groups lines into cells, reading no further ahead than it must.
///
/// Each top-level statement is a cell. As in a script, and unlike at a prompt, a blank line does not end a block. It
/// does end a cell magic. From the first `# %%` line on, only such lines divide cells.
pub struct Cells<Lines> {
    lines: Lines,
    put_back: Option<String>,
    marked: bool,
    /// The latest cell was copied from a session, with its prompts.
    prompted: bool,
}

impl<Lines: Iterator<Item = String>> Cells<Lines> {
    pub fn new(lines: Lines) -> Self {
        Self { lines, put_back: None, marked: false, prompted: false }
    }
}

/// A cell that is being read.
#[derive(Default)]
struct Draft {
    code: String,
    lexer: Lexer,
    margin: usize,
    is_magic: bool,
    is_compound: bool,
    after_decorator: bool,
    after_blank: bool,
}

impl Draft {
    fn push(&mut self, line: &str) {
        let text = line.trim_start();
        if self.code.is_empty() {
            self.margin = indentation(line).len();
            self.is_magic = text.starts_with("%%");
            self.is_compound = text.starts_with('@')
                || matches!(first_word(text), "async" | "class" | "def" | "for" | "if" | "try" | "while" | "with");
        }
        if self.lexer.is_at_rest() && !is_empty(text) {
            self.after_decorator = text.starts_with('@');
        }
        self.after_blank = text.is_empty();
        let mut last = "";
        self.lexer.line(line, |token, piece| {
            if token != Token::Comment && !piece.trim().is_empty() {
                last = piece;
            }
        });
        self.is_compound |= last == ":" && self.lexer.is_at_rest();
        self.code.push_str(line);
        self.code.push('\n');
    }

    fn is_whole(&self) -> bool {
        self.lexer.is_at_rest() && !self.is_compound && !self.is_magic
    }

    fn ends_before(&self, line: &str) -> bool {
        let text = line.trim_start();
        let goes_on =
            if self.is_magic { !self.after_blank } else { self.after_decorator || is_clause(first_word(text)) };
        self.lexer.is_at_rest() && !is_empty(text) && indentation(line).len() <= self.margin && !goes_on
    }
}

impl<Lines: Iterator<Item = String>> Iterator for Cells<Lines> {
    type Item = String;

    fn next(&mut self) -> Option<String> {
        let mut draft = Draft::default();
        while let Some(raw) = self.put_back.take().or_else(|| self.lines.next()) {
            let mut line = raw.trim_end_matches(['\r', '\n']);
            if draft.lexer.is_at_rest() && (line.starts_with("# %%") || line.starts_with("#%%")) {
                self.marked = true;
                if draft.code.is_empty() {
                    continue;
                }
                break;
            }
            if draft.code.is_empty() {
                let code = after_prompt(line).or_else(|| after_continuation(line).filter(|_| self.prompted));
                self.prompted = code.is_some();
                line = code.unwrap_or(line);
                if is_empty(line.trim_start()) {
                    continue;
                }
            } else {
                if self.prompted {
                    line = after_continuation(line).or_else(|| after_prompt(line)).unwrap_or(line);
                }
                if !self.marked && draft.ends_before(line) {
                    self.put_back = Some(raw);
                    break;
                }
            }
            draft.push(line);
            if !self.marked && draft.is_whole() {
                break;
            }
        }
        let code = draft.code.trim_end_matches('\n');
        (!code.is_empty()).then(|| code.to_owned())
    }
}

/// The rule for a cell magic at the prompt. As in piped input, an empty line ends it unless a bracket is open.
pub fn magic_completeness(code: &str) -> Option<Completeness> {
    let (above, last) = code.rsplit_once('\n').filter(|_| code.starts_with("%%"))?;
    let mut lexer = Lexer::default();
    above.lines().for_each(|line| lexer.line(line, |_, _| {}));
    // The body may be in any language, so two empty lines always end it.
    if last.trim().is_empty() && (lexer.is_at_rest() || above.ends_with('\n')) {
        return Some(Completeness::Complete);
    }
    let opens = last.trim_end().ends_with([':', '{']);
    Some(Completeness::Incomplete { indent: indentation(last).len() + if opens { 4 } else { 0 } })
}

fn is_empty(text: &str) -> bool {
    text.is_empty() || text.starts_with('#')
}

/// The code after `>>> ` or `In [1]: `.
fn after_prompt(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let numbered = || line.strip_prefix("In [")?.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix("]:");
    line.strip_prefix(">>>").or_else(numbered).and_then(after_space)
}

/// The code after `... ` or `   ...: `.
fn after_continuation(line: &str) -> Option<&str> {
    let rest = line.trim_start().strip_prefix("...")?;
    after_space(rest.strip_prefix(':').unwrap_or(rest))
}

fn after_space(text: &str) -> Option<&str> {
    if text.is_empty() { Some(text) } else { text.strip_prefix(' ') }
}
