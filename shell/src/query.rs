//! Questions that run no code, and their answers.

use std::ops::Range;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Completions {
    /// The part of the code that a candidate replaces.
    pub span: Range<usize>,
    pub candidates: Vec<Candidate>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Candidate {
    pub text: String,
    /// Such as `function`, `module` or `magic`.
    pub kind: String,
    pub signature: String,
}

/// Whether code could run as it stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Completeness {
    Complete,
    /// It needs another line, indented by so many spaces.
    Incomplete {
        indent: usize,
    },
    /// No further line can mend it.
    Invalid,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HistoryQuery {
    pub selection: HistorySelection,
    /// The code as it was typed, with magics not yet expanded.
    pub raw: bool,
    pub with_output: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum HistorySelection {
    Tail {
        count: u64,
    },
    /// Session 0 is this one, and negative sessions count back from it.
    Range {
        session: i64,
        start: i64,
        stop: Option<i64>,
    },
    Search {
        glob: String,
        count: Option<u64>,
        unique: bool,
    },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HistoryEntry {
    pub session: i64,
    pub count: u64,
    pub code: String,
    pub output: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OpenComm {
    pub id: String,
    pub target: String,
}
