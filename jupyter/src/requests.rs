//! The contents of requests. Clients leave out whatever has a default, so these are more lenient than the structs of
//! `jupyter-protocol`.

use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, Visitor};
use warpbook_shell::{HistoryQuery, HistorySelection, Json};

#[derive(Deserialize)]
pub struct Execute {
    pub code: Text,
    pub silent: Option<bool>,
    pub store_history: Option<bool>,
    pub user_expressions: Option<Json>,
    pub allow_stdin: Option<bool>,
    pub stop_on_error: Option<bool>,
}

#[derive(Deserialize)]
pub struct ExecuteMetadata {
    #[serde(rename = "cellId")]
    pub cell_id: String,
}

/// A request about code: `complete`, `inspect` or `is_complete`.
#[derive(Deserialize)]
pub struct AboutCode {
    pub code: Text,
    cursor_pos: Option<usize>,
    pub detail_level: Option<u8>,
}

impl AboutCode {
    /// The cursor in bytes. The protocol counts code points.
    pub fn cursor(&self) -> usize {
        let code = &self.code.0;
        self.cursor_pos.and_then(|position| code.char_indices().nth(position)).map_or(code.len(), |(offset, _)| offset)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Access {
    Tail,
    Range,
    Search,
}

#[derive(Deserialize)]
pub struct History {
    hist_access_type: Access,
    raw: Option<bool>,
    output: Option<bool>,
    session: Option<i64>,
    start: Option<i64>,
    stop: Option<i64>,
    n: Option<u64>,
    pattern: Option<Text>,
    unique: Option<bool>,
}

impl From<History> for HistoryQuery {
    fn from(request: History) -> Self {
        let selection = match request.hist_access_type {
            Access::Tail => HistorySelection::Tail { count: request.n.unwrap_or(10) },
            Access::Range => HistorySelection::Range {
                session: request.session.unwrap_or(0),
                start: request.start.unwrap_or(0),
                stop: request.stop,
            },
            Access::Search => HistorySelection::Search {
                glob: request.pattern.map_or_else(|| "*".into(), |text| text.0),
                count: request.n,
                unique: request.unique.unwrap_or(false),
            },
        };
        Self { selection, raw: request.raw.unwrap_or(true), with_output: request.output.unwrap_or(false) }
    }
}

#[derive(Deserialize)]
pub struct CommInfo {
    pub target_name: Option<String>,
}

#[derive(Deserialize)]
pub struct CommMessage {
    #[serde(rename = "comm_id")]
    _id: Text,
}

#[derive(Deserialize)]
pub struct Shutdown {
    pub restart: Option<bool>,
}

#[derive(Deserialize)]
pub struct InputReply {
    pub value: Text,
}

/// A string that may hold lone surrogates, as JavaScript's can. Each becomes one U+FFFD, so cursors stay right.
pub struct Text(pub String);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Lossy;

        impl Visitor<'_> for Lossy {
            type Value = Text;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("a string")
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Text, E> {
                let mut text = String::with_capacity(bytes.len());
                for chunk in bytes.utf8_chunks() {
                    text.push_str(chunk.valid());
                    // A surrogate arrives as three invalid bytes, of which this is the first.
                    if chunk.invalid() == [0xED] {
                        text.push(char::REPLACEMENT_CHARACTER);
                    }
                }
                Ok(Text(text))
            }
        }

        deserializer.deserialize_bytes(Lossy)
    }
}
