//! A forgiving, line by line reading of Python, for code that is still being typed.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Token {
    Keyword,
    /// `True`, `None` or a number.
    Constant,
    /// The name after `def` or `class`.
    Definition,
    /// A decorator, a magic, or a shell escape.
    Directive,
    String,
    Comment,
    Other,
}

const KEYWORDS: [&str; 32] = [
    "and", "as", "assert", "async", "await", "break", "class", "continue", "def", "del", "elif", "else", "except",
    "finally", "for", "from", "global", "if", "import", "in", "is", "lambda", "nonlocal", "not", "or", "pass", "raise",
    "return", "try", "while", "with", "yield",
];

/// What one line leaves open for the next.
#[derive(Debug, Clone, Default)]
pub struct Lexer {
    brackets: usize,
    closing_quote: Option<&'static str>,
    backslash: bool,
}

impl Lexer {
    /// Whether the next line starts a statement.
    pub fn is_at_rest(&self) -> bool {
        self.brackets == 0 && self.closing_quote.is_none() && !self.backslash
    }

    /// Cuts a line, given without its ending, into pieces that add up to it.
    pub fn line<'a>(&mut self, line: &'a str, mut piece: impl FnMut(Token, &'a str)) {
        let mut rest = line;
        let mut last_word = "";
        if self.is_at_rest() && line.trim_start().starts_with(['%', '!', '@']) {
            let start = line.len() - line.trim_start().len();
            let name = line[start..].trim_start_matches(['%', '!', '@']);
            rest = name.trim_start_matches(|c| is_word(c) || c == '.');
            piece(Token::Directive, &line[..line.len() - rest.len()]);
            if line[start..].starts_with('!') {
                self.backslash = rest.ends_with('\\');
                return piece(Token::Other, rest);
            }
        }
        let mut last = Token::Other;
        while !rest.is_empty() {
            let (token, length) = self.next(rest, last_word);
            let (text, after) = rest.split_at(length);
            if !text.trim().is_empty() {
                last_word = text;
            }
            piece(token, text);
            (rest, last) = (after, token);
        }
        self.backslash = last != Token::Comment && line.ends_with('\\');
        if !self.backslash {
            self.closing_quote.take_if(|quote| quote.len() == 1);
        }
    }

    fn next(&mut self, text: &str, last_word: &str) -> (Token, usize) {
        if self.closing_quote.is_some() {
            return (Token::String, self.string(text, 0));
        }
        let word = first_word(text);
        let is_prefix = word.len() <= 2 && word.chars().all(|c| "bfrtuBFRTU".contains(c));
        let quote = ["'''", "\"\"\"", "'", "\""].into_iter().find(|quote| text[word.len()..].starts_with(quote));
        if let Some(quote) = quote.filter(|_| is_prefix) {
            self.closing_quote = Some(quote);
            return (Token::String, self.string(text, word.len() + quote.len()));
        }
        let first = text.chars().next().unwrap_or_default();
        match first {
            '#' => return (Token::Comment, text.len()),
            '0'..='9' => return (Token::Constant, text.find(|c| !is_word(c) && c != '.').unwrap_or(text.len())),
            '(' | '[' | '{' => self.brackets += 1,
            ')' | ']' | '}' => self.brackets = self.brackets.saturating_sub(1),
            _ => {}
        }
        let token = match word {
            "" => return (Token::Other, first.len_utf8()),
            "True" | "False" | "None" => Token::Constant,
            _ if KEYWORDS.contains(&word) => Token::Keyword,
            _ if matches!(last_word, "def" | "class") => Token::Definition,
            _ => Token::Other,
        };
        (token, word.len())
    }

    /// Where the open string ends in `text`.
    fn string(&mut self, text: &str, start: usize) -> usize {
        let mut characters = text[start..].char_indices();
        while let Some((offset, character)) = characters.next() {
            if character == '\\' {
                characters.next();
            } else if let Some(quote) = self.closing_quote.take_if(|quote| text[start + offset..].starts_with(*quote)) {
                return start + offset + quote.len();
            }
        }
        text.len()
    }
}

fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The name that `text` starts with, which may be empty.
pub fn first_word(text: &str) -> &str {
    &text[..text.find(|c| !is_word(c)).unwrap_or(text.len())]
}

/// Whether a line that starts with this word goes on with the compound statement above it.
pub fn is_clause(word: &str) -> bool {
    matches!(word, "elif" | "else" | "except" | "finally")
}

pub fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}
