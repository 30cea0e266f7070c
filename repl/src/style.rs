//! Colours, from the terminal's own palette so that they suit light and dark themes.

use crate::lexer::{Lexer, Token};

pub const DIM: &str = "2";
pub const INPUT_PROMPT: &str = "1;32";
pub const OUTPUT_PROMPT: &str = "1;31";
pub const REVERSE: &str = "7";

pub fn paint(style: &str, text: &str) -> String {
    format!("\x1b[{style}m{text}\x1b[0m")
}

pub fn highlight(code: &str) -> String {
    let mut lexer = Lexer::default();
    let mut painted = String::with_capacity(2 * code.len());
    for line in code.split('\n') {
        lexer.line(line, |token, text| {
            let style = match token {
                Token::Keyword => "35",
                Token::Constant => "36",
                Token::Definition => "1;34",
                Token::Directive => "33",
                Token::String => "32",
                Token::Comment => DIM,
                Token::Other => return painted.push_str(text),
            };
            painted.push_str(&paint(style, text));
        });
        painted.push('\n');
    }
    painted.pop();
    painted
}

/// The columns that a line takes, leaving out its colour codes.
pub fn width(line: &str) -> usize {
    let mut pieces = line.split('\x1b');
    let first = pieces.next().unwrap_or_default();
    let rest = pieces.map(|piece| piece.split_once(|c: char| c.is_ascii_alphabetic()).map_or("", |(_, text)| text));
    std::iter::once(first).chain(rest).map(unicode_width::UnicodeWidthStr::width).sum()
}
