//! Tokens, read one at a time.

use super::Number;
use crate::error::LoadError;

#[derive(Clone, Copy)]
pub enum Token<'a> {
    /// A name, an opcode with its modifiers, or one directive with its dot.
    Word(&'a str),
    Number(Number),
    /// What lies between the quotes, still escaped.
    String(&'a str),
    Mark(u8),
    End,
}

pub struct Lexer<'a> {
    source: &'a str,
    text: usize,
    at: usize,
    start: usize,
    /// The next token, and its line.
    pub token: Token<'a>,
    pub line: u32,
}

fn in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$')
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a str, text: usize) -> Result<Self, LoadError> {
        let source = source.trim_start_matches('\u{feff}').trim_end_matches('\0');
        let mut lexer = Self { source, text, at: 0, start: 0, token: Token::End, line: 1 };
        lexer.advance()?;
        Ok(lexer)
    }

    pub fn error<T>(&self, message: impl Into<String>) -> Result<T, LoadError> {
        Err(LoadError::Invalid { text: self.text, line: self.line, message: message.into() })
    }

    pub fn too_new<T>(&self, what: String) -> Result<T, LoadError> {
        Err(LoadError::TooNew { text: self.text, line: self.line, what })
    }

    pub fn expected<T>(&self, what: &str) -> Result<T, LoadError> {
        match self.token {
            Token::End => self.error(format!("expected {what}, but the text ends")),
            _ => self.error(format!("expected {what}, found `{:.60}`", self.spelling())),
        }
    }

    pub fn spelling(&self) -> &'a str {
        &self.source[self.start..self.at]
    }

    fn byte(&self, ahead: usize) -> u8 {
        self.source.as_bytes().get(self.at + ahead).copied().unwrap_or(0)
    }

    fn skip_blanks(&mut self) -> Result<(), LoadError> {
        loop {
            match (self.byte(0), self.byte(1)) {
                (b'\n', _) => (self.at, self.line) = (self.at + 1, self.line + 1),
                (b' ' | b'\t' | b'\r', _) => self.at += 1,
                (b'/', b'/') => self.at += self.source[self.at..].find('\n').unwrap_or(self.source.len() - self.at),
                (b'/', b'*') => {
                    let Some((comment, _)) = self.source[self.at + 2..].split_once("*/") else {
                        return self.error("this comment never ends");
                    };
                    self.line += comment.matches('\n').count() as u32;
                    self.at += comment.len() + 4;
                }
                _ => return Ok(()),
            }
        }
    }

    /// Returns the current token, and reads the next.
    pub fn advance(&mut self) -> Result<Token<'a>, LoadError> {
        self.skip_blanks()?;
        self.start = self.at;
        let next = match self.source[self.at..].chars().next() {
            None => Token::End,
            Some('0'..='9') => Token::Number(self.number()?),
            Some('"') => self.string()?,
            Some(first @ ('a'..='z' | 'A'..='Z' | '_' | '$' | '%' | '.')) => {
                self.at += 1;
                loop {
                    match (self.byte(0), self.byte(1)) {
                        (b':', b':') => self.at += 2,
                        (byte, _) if in_name(byte) || (byte == b'.' && first != '.') => self.at += 1,
                        _ => break Token::Word(self.spelling()),
                    }
                }
            }
            Some(mark) if mark.is_ascii_punctuation() => {
                self.at += 1;
                Token::Mark(mark as u8)
            }
            Some(other) => return self.error(format!("the character {other:?} cannot appear in PTX")),
        };
        Ok(std::mem::replace(&mut self.token, next))
    }

    fn string(&mut self) -> Result<Token<'a>, LoadError> {
        self.at += 1;
        loop {
            match (self.byte(0), self.byte(1)) {
                (b'"', _) => break,
                (b'\n' | 0, _) => return self.error("this string never ends"),
                (b'\\', b'"' | b'\\') => self.at += 2,
                _ => self.at += 1,
            }
        }
        self.at += 1;
        Ok(Token::String(&self.source[self.start + 1..self.at - 1]))
    }

    fn number(&mut self) -> Result<Number, LoadError> {
        let decimal = !matches!(self.byte(1) | 0x20, b'x' | b'f' | b'd' | b'b');
        while in_name(self.byte(0)) || self.byte(0) == b'.' {
            let signed_exponent = decimal && self.byte(0) | 0x20 == b'e' && matches!(self.byte(1), b'+' | b'-');
            self.at += if signed_exponent { 2 } else { 1 };
        }
        let spelling = self.spelling();
        let digits = |from, radix| u64::from_str_radix(spelling[from..].trim_end_matches('U'), radix).ok();
        let number = match spelling.as_bytes() {
            [b'0', b'f' | b'F', rest @ ..] if rest.len() == 8 => digits(2, 16).map(|bits| Number::Single(bits as u32)),
            [b'0', b'd' | b'D', rest @ ..] if rest.len() == 16 => digits(2, 16).map(Number::Double),
            [b'0', b'x' | b'X', ..] => digits(2, 16).map(Number::Integer),
            [b'0', b'b' | b'B', ..] => digits(2, 2).map(Number::Integer),
            _ if spelling.contains(['.', 'e', 'E']) => spelling.parse().ok().map(f64::to_bits).map(Number::Double),
            [b'0', ..] => digits(0, 8).map(Number::Integer),
            _ => digits(0, 10).map(Number::Integer),
        };
        number.map_or_else(|| self.error(format!("`{spelling:.60}` is not a number")), Ok)
    }

    pub fn at_mark(&self, mark: u8) -> bool {
        matches!(self.token, Token::Mark(found) if found == mark)
    }

    pub fn eat(&mut self, mark: u8) -> Result<bool, LoadError> {
        Ok(self.at_mark(mark) && self.advance().map(|_| true)?)
    }

    pub fn eat_word(&mut self, word: &str) -> Result<bool, LoadError> {
        Ok(matches!(self.token, Token::Word(found) if found == word) && self.advance().map(|_| true)?)
    }

    pub fn expect(&mut self, mark: u8) -> Result<(), LoadError> {
        if self.eat(mark)? { Ok(()) } else { self.expected(&format!("`{}`", mark as char)) }
    }

    pub fn name(&mut self) -> Result<&'a str, LoadError> {
        match self.token {
            Token::Word(name) if !name.starts_with('.') => self.advance().map(|_| name),
            _ => self.expected("a name"),
        }
    }

    pub fn count(&mut self) -> Result<u32, LoadError> {
        match self.token {
            Token::Number(Number::Integer(value @ ..=0xffff_ffff)) => self.advance().map(|_| value as u32),
            _ => self.expected("a whole number below 2^32"),
        }
    }

    pub fn literal(&mut self) -> Result<Number, LoadError> {
        let negative = self.eat(b'-')?;
        let Token::Number(number) = self.token else { return self.expected("a number") };
        self.advance()?;
        Ok(match number {
            _ if !negative => number,
            Number::Integer(value) => Number::Integer(value.wrapping_neg()),
            Number::Single(bits) => Number::Single(bits ^ 1 << 31),
            Number::Double(bits) => Number::Double(bits ^ 1 << 63),
        })
    }

    pub fn integer(&mut self) -> Result<i64, LoadError> {
        match self.literal()? {
            Number::Integer(value) => Ok(value as i64),
            _ => self.error("expected a whole number"),
        }
    }

    /// What may follow a name: `+4`, `+-4` or `-4`.
    pub fn offset(&mut self) -> Result<i64, LoadError> {
        if self.eat(b'+')? || self.at_mark(b'-') { self.integer() } else { Ok(0) }
    }

    /// Items with commas between them, and then `close`.
    pub fn list<T>(
        &mut self,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Result<T, LoadError>,
    ) -> Result<Vec<T>, LoadError> {
        let mut items = Vec::new();
        while !self.eat(close)? {
            if !items.is_empty() && !self.eat(b',')? {
                return self.expected(&format!("`,` or `{}`", close as char));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn skip_past(&mut self, mark: u8) -> Result<(), LoadError> {
        while !self.at_mark(mark) && !matches!(self.token, Token::End) {
            self.advance()?;
        }
        self.expect(mark)
    }
}

/// A string's text, with C's escapes undone: LLVM writes the bytes of an accented file name in octal.
pub fn unescape(escaped: &str) -> String {
    let (mut bytes, mut rest) = (Vec::new(), escaped.as_bytes());
    loop {
        let (byte, taken) = match *rest {
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => ((a & 3) << 6 | (b & 7) << 3 | c & 7, 4),
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', byte, ..] => (byte, 2),
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[taken..];
    }
}
