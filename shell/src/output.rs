//! What a shell sends to its front end, and asks of it.

use crate::Json;

/// In a bundle, text that is ready for the terminal, with its colours and pictures.
pub const TERMINAL_MIME_TYPE: &str = "text/vnd.warpbook.terminal";

/// The way back to whoever made one request.
pub trait Frontend: Send + Sync {
    fn emit(&self, output: Output<'_>);

    /// Asks the user for a line, and polls `interrupted` while it waits.
    fn input(
        &self,
        _prompt: &str,
        _secret: bool,
        _interrupted: &mut dyn FnMut() -> bool,
    ) -> Result<String, InputError> {
        Err(InputError::Unavailable)
    }

    /// The header of the request, as JSON. Widgets use it to claim a cell's output.
    fn origin(&self) -> Option<&str> {
        None
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum InputError {
    #[error("this front end cannot ask for input")]
    Unavailable,
    #[error("end of input")]
    Ended,
    #[error("interrupted")]
    Interrupted,
}

#[derive(Debug, Clone)]
pub enum Output<'a> {
    Text(Stream, &'a str),
    /// The value of the cell with this number.
    Result(u64, Display),
    Display(Display),
    /// Replaces the earlier displays that have the same id.
    Update(Display),
    /// With `wait`, the old output stays until there is new.
    Clear {
        wait: bool,
    },
    Error(Failure),
    Comm(Comm),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

impl Stream {
    pub fn name(self) -> &'static str {
        match self {
            Self::Stdout => "stdout",
            Self::Stderr => "stderr",
        }
    }
}

#[derive(Debug, Clone)]
pub struct Display {
    /// An object keyed by MIME type.
    pub data: Json,
    pub metadata: Json,
    /// An object that may hold a `display_id`.
    pub transient: Json,
}

/// An error, with the field names that notebooks give it.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub struct Failure {
    #[serde(rename = "ename")]
    pub name: String,
    /// One line.
    #[serde(rename = "evalue")]
    pub summary: String,
    /// The whole report, to be joined by newlines. It may be coloured.
    pub traceback: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct Comm {
    pub kind: CommKind,
    pub content: Json,
    pub metadata: Json,
    pub buffers: Vec<Vec<u8>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CommKind {
    Open,
    Message,
    Close,
}

impl CommKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Open => "comm_open",
            Self::Message => "comm_msg",
            Self::Close => "comm_close",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        [Self::Open, Self::Message, Self::Close].into_iter().find(|kind| kind.name() == name)
    }
}
