//! Output, written to standard output and standard error.

use std::io::{self, Write};
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;
use warpbook_shell::{Frontend, Json, Output, Stream, TERMINAL_MIME_TYPE};

use crate::transcript::Transcript;
use crate::{pager, style};

/// The status of a process that SIGPIPE has ended.
const BROKEN_PIPE_STATUS: i32 = 141;

#[derive(Default)]
pub struct Screen {
    /// With prompts and a pager.
    interactive: bool,
    color: bool,
    state: Mutex<State>,
}

#[derive(Default)]
pub struct State {
    pub transcript: Transcript,
    /// What the next prompt starts with.
    pub next_input: String,
    /// Displays are paged only for a magic: a program that displays as it goes must not be held up.
    pub pages_displays: bool,
    mid_line: bool,
}

impl Screen {
    pub fn interactive(color: bool) -> Arc<Self> {
        Arc::new(Self { interactive: true, color, ..Self::default() })
    }

    pub fn state(&self) -> parking_lot::MutexGuard<'_, State> {
        self.state.lock()
    }

    /// Writes whole lines.
    pub fn say(&self, stream: Stream, text: &str) {
        let lead = if self.interactive && self.state().mid_line { "\n" } else { "" };
        self.write(stream, &format!("{lead}{}\n", text.trim_end_matches('\n')));
    }

    pub fn page(&self, bundle: &Json) {
        self.show(bundle, "", |_| true);
    }

    fn write(&self, stream: Stream, text: &str) {
        self.state().mid_line = !text.ends_with('\n');
        let written = match stream {
            Stream::Stdout => io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush()),
            Stream::Stderr => io::stderr().write_all(text.as_bytes()),
        };
        // Nobody reads any more, as in `warpbook | head`.
        if written.is_err_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            std::process::exit(BROKEN_PIPE_STATUS);
        }
    }

    /// `pages` is told whether the bundle was drawn for a terminal.
    fn show(&self, bundle: &Json, prompt: &str, pages: impl FnOnce(bool) -> bool) {
        let bundle: Value = serde_json::from_str(bundle.get()).unwrap_or_default();
        let drawn = bundle[TERMINAL_MIME_TYPE].as_str();
        let Some(body) = drawn.or(bundle["text/plain"].as_str()) else { return };
        let text = if prompt.is_empty() {
            body.to_owned()
        } else {
            let prompt = if self.color { &style::paint(style::OUTPUT_PROMPT, prompt) } else { prompt };
            format!("{prompt}{}{body}", if drawn.is_some() || body.contains('\n') { '\n' } else { ' ' })
        };
        if !self.interactive || !pages(drawn.is_some()) {
            return self.say(Stream::Stdout, &text);
        }
        if self.state().mid_line {
            self.write(Stream::Stdout, "\n");
        }
        match pager::page(&text, self.color) {
            Ok(typed) => self.state().next_input.extend(typed),
            Err(_) => self.say(Stream::Stdout, &text),
        }
    }
}

impl Frontend for Screen {
    fn emit(&self, output: Output<'_>) {
        self.state().transcript.record(&output);
        match output {
            Output::Text(stream, text) => self.write(stream, text),
            Output::Result(count, display) => {
                let prompt = if self.interactive { format!("Out[{count}]:") } else { String::new() };
                self.show(&display.data, &prompt, |drawn| drawn);
            }
            Output::Display(display) | Output::Update(display) => {
                self.show(&display.data, "", |drawn| drawn && self.state().pages_displays);
            }
            Output::Error(failure) => self.say(Stream::Stderr, &failure.traceback.join("\n")),
            Output::Clear { .. } if self.interactive => {
                self.write(Stream::Stdout, "\r\x1b[2K");
                self.state().mid_line = false;
            }
            Output::Clear { .. } | Output::Comm(_) => {}
        }
    }
}
