//! What the keys do beyond rustyline's own bindings: blocks, indentation and pasting.
//!
//! rustyline has no continuation prompt. So a cell of several lines is kept with a newline before it, and all of its
//! lines start at the left edge, under the prompt, where they line up and can be copied as they are.

use rustyline::{Cmd, KeyCode, KeyEvent, Modifiers, Movement};
use warpbook_shell::Completeness;

use crate::lexer::{first_word, indentation, is_clause};

const INDENT: &str = "    ";

/// A cell being edited, split at the cursor.
#[derive(Debug, Clone)]
pub struct Buffer {
    pub before: String,
    pub after: String,
}

impl Buffer {
    /// Puts a block under the prompt.
    pub fn new(before: &str, after: &str) -> Self {
        let is_block = before.contains('\n') || after.contains('\n');
        let lead = if is_block && !before.starts_with('\n') { "\n" } else { "" };
        Self { before: format!("{lead}{before}"), after: after.to_owned() }
    }
}

/// The code in the editor's text.
pub fn code(text: &str) -> &str {
    text.strip_prefix('\n').unwrap_or(text)
}

pub enum Response {
    Default,
    Command(Cmd),
    Replace(Buffer),
}

/// Who indents this cell. It is settled by the first key on a line that was indented automatically: whoever types
/// more indentation there, like a terminal that pastes without saying so, brings their own.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Indenter {
    #[default]
    Unknown,
    Offered,
    Editor,
    User,
}

/// The state of the keys while one cell is edited.
#[derive(Default)]
pub struct Keys {
    indenter: Indenter,
    paste: Option<String>,
    searching: bool,
}

impl Keys {
    pub fn press(
        &mut self,
        key: KeyEvent,
        (before, after): (&str, &str),
        completeness: impl FnOnce(&str) -> Completeness,
    ) -> Response {
        if self.paste.is_some() || key.0 == KeyCode::BracketedPasteStart {
            return self.paste(key, before, after);
        }
        if let Some(response) = self.search(key) {
            return response;
        }
        let (above, line) = before.split_at(before.rfind('\n').map_or(0, |newline| newline + 1));
        let in_margin = line == indentation(line);
        let retype = |line: &str| Response::Replace(Buffer::new(&format!("{above}{line}"), after));
        if self.indenter == Indenter::Offered {
            let by_hand = key == KeyEvent::from(' ') && in_margin;
            self.indenter = if by_hand { Indenter::User } else { Indenter::Editor };
            if by_hand {
                return retype(" ");
            }
        }
        match key {
            KeyEvent(KeyCode::Enter, Modifiers::ALT) => Response::Command(Cmd::AcceptLine),
            _ if is_enter(key) => {
                let text = format!("{before}{after}");
                let inside_block = text.starts_with('\n') && !after.trim().is_empty();
                match completeness(code(if inside_block { before } else { &text })) {
                    Completeness::Incomplete { indent } => self.new_line(before, line, after, Some(indent)),
                    _ if inside_block => self.new_line(before, line, after, None),
                    _ => Response::Command(Cmd::AcceptLine),
                }
            }
            KeyEvent(KeyCode::Char('O'), Modifiers::CTRL) => self.new_line(before, line, after, None),
            KeyEvent(KeyCode::Tab, Modifiers::NONE) if in_margin => {
                retype(&format!("{line}{}", &INDENT[line.len() % INDENT.len()..]))
            }
            KeyEvent(KeyCode::BackTab, _) => retype(dedent(line)),
            KeyEvent(KeyCode::Backspace, Modifiers::NONE) | KeyEvent(KeyCode::Char('H'), Modifiers::CTRL) => {
                match before {
                    // Only a block that is down to one line may move up beside the prompt.
                    "\n" if after.contains('\n') => Response::Command(Cmd::Noop),
                    _ if in_margin && line.ends_with(' ') => retype(dedent(line)),
                    _ => Response::Default,
                }
            }
            KeyEvent(KeyCode::Char(':'), _) if self.indenter == Indenter::Editor && lacks_its_opener(above, line) => {
                retype(&format!("{}:", dedent(line)))
            }
            KeyEvent(KeyCode::Char('}'), _) if self.indenter == Indenter::Editor && in_margin && is_magic(above) => {
                retype(&format!("{}}}", dedent(line)))
            }
            KeyEvent(KeyCode::Up, Modifiers::NONE) if above == "\n" => Response::Command(Cmd::PreviousHistory),
            KeyEvent(KeyCode::Left, Modifiers::NONE) if before == "\n" => Response::Command(Cmd::Noop),
            _ => Response::Default,
        }
    }

    /// Leaves the keys of a history search alone. Enter takes the match for editing, as the cursor may be inside it.
    fn search(&mut self, key: KeyEvent) -> Option<Response> {
        match key {
            KeyEvent(KeyCode::Char('R' | 'S'), Modifiers::CTRL) => self.searching = true,
            _ if !self.searching => return None,
            KeyEvent(KeyCode::Char(_) | KeyCode::Backspace, Modifiers::NONE) => {}
            _ => {
                self.searching = false;
                return is_enter(key).then_some(Response::Command(Cmd::Move(Movement::EndOfBuffer)));
            }
        }
        Some(Response::Default)
    }

    fn new_line(&mut self, before: &str, line: &str, after: &str, suggested: Option<usize>) -> Response {
        let (own, statement) = (indentation(line), line.trim());
        let leaves_block = matches!(first_word(statement), "break" | "continue" | "pass" | "raise" | "return");
        let balanced = statement.matches(['(', '[', '{']).count() == statement.matches([')', ']', '}']).count();
        let indent = match suggested {
            _ if self.indenter == Indenter::User => String::new(),
            // The rest of a line that is split in its margin brings its indentation along.
            _ if statement.is_empty() => own.to_owned(),
            _ if leaves_block && balanced && !statement.ends_with(';') => dedent(own).to_owned(),
            _ if own.contains('\t') => format!("{own}{}", if statement.ends_with(':') { "\t" } else { "" }),
            Some(spaces) => " ".repeat(spaces),
            None => own.to_owned(),
        };
        if self.indenter == Indenter::Unknown && !indent.is_empty() {
            self.indenter = Indenter::Offered;
        }
        let kept = if statement.is_empty() { &before[..before.len() - line.len()] } else { before };
        Response::Replace(Buffer::new(&format!("{kept}\n{indent}"), after))
    }

    /// Collects a paste, so that it is drawn once, and neither its newlines nor its control codes act as keys.
    fn paste(&mut self, key: KeyEvent, before: &str, after: &str) -> Response {
        let text = self.paste.get_or_insert_default();
        match key {
            KeyEvent(KeyCode::BracketedPasteEnd, _) => {
                let text = self.paste.take().unwrap_or_default().replace("\r\n", "\n").replace('\r', "\n");
                return Response::Replace(Buffer::new(&format!("{before}{text}"), after));
            }
            KeyEvent(KeyCode::Enter, _) | KeyEvent(KeyCode::Char('M'), Modifiers::CTRL) => text.push('\r'),
            KeyEvent(KeyCode::Char('J'), Modifiers::CTRL) => text.push('\n'),
            KeyEvent(KeyCode::Tab, _) => text.push('\t'),
            // The way out, should the end of the paste never come.
            KeyEvent(KeyCode::Char('C'), Modifiers::CTRL) => return Response::Command(Cmd::Interrupt),
            KeyEvent(KeyCode::Char(character), Modifiers::NONE) if !character.is_control() => text.push(character),
            _ => {}
        }
        Response::Command(Cmd::Noop)
    }
}

/// Typed ahead, while a cell runs, Enter arrives as Ctrl-J.
fn is_enter(key: KeyEvent) -> bool {
    matches!(key, KeyEvent(KeyCode::Enter, _) | KeyEvent(KeyCode::Char('J' | 'M'), Modifiers::CTRL))
}

fn is_magic(text: &str) -> bool {
    code(text).starts_with("%%")
}

/// Takes a line back to the previous tab stop.
fn dedent(line: &str) -> &str {
    match indentation(line) {
        "" => line,
        margin if margin.contains('\t') => &line[1..],
        margin => &line[(margin.len() - 1) % INDENT.len() + 1..],
    }
}

/// Whether `line` is an `else` or its like, with no statement at its own indentation that it could belong to.
fn lacks_its_opener(above: &str, line: &str) -> bool {
    let margin = indentation(line).len();
    let word = first_word(line.trim_start());
    let opens = |other: &str| match first_word(other.trim_start()) {
        "else" => word == "finally",
        "except" | "try" => word != "elif",
        "elif" | "if" => matches!(word, "elif" | "else"),
        "for" | "while" => word == "else",
        _ => false,
    };
    let sibling = above.lines().rev().find(|other| !other.trim().is_empty() && indentation(other).len() <= margin);
    let belongs = sibling.is_some_and(|other| indentation(other).len() == margin && opens(other));
    is_clause(word) && !line.contains([':', '[']) && !belongs
}
