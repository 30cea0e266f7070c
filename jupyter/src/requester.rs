//! The way back to the client that made one request.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;

use bytes::Bytes;
use serde::Serialize;
use serde_json::json;
use warpbook_shell::{Display, Frontend, InputError, Json, Output, Stream};

use crate::kernel::Shared;
use crate::outbox::Channel;
use crate::wire::{Origin, Outgoing, to_bytes};

/// The most text that one request may print between clears. The socket would queue any amount for a slow client.
pub const MAX_TEXT_BYTES: usize = 64 << 20;
const INTERRUPT_POLL: Duration = Duration::from_millis(20);

pub struct Requester {
    shared: Arc<Shared>,
    origin: Origin,
    /// Only while a cell runs whose client has said that it will answer.
    pub takes_input: AtomicBool,
    text_bytes: AtomicUsize,
}

#[derive(Serialize)]
struct DisplayContent<'a> {
    data: &'a Json,
    metadata: &'a Json,
    #[serde(skip_serializing_if = "Option::is_none")]
    transient: Option<&'a Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    execution_count: Option<u64>,
}

impl Requester {
    pub fn new(shared: &Arc<Shared>, origin: &Origin) -> Arc<Self> {
        let (shared, origin) = (shared.clone(), origin.clone());
        Arc::new(Self { shared, origin, takes_input: AtomicBool::new(false), text_bytes: AtomicUsize::new(0) })
    }

    pub fn write(&self, stream: Stream, text: &str) {
        let Some(room) = MAX_TEXT_BYTES.checked_sub(self.text_bytes.fetch_add(text.len(), Ordering::Relaxed)) else {
            return;
        };
        let kept = &text[..text.floor_char_boundary(room)];
        if !kept.is_empty() {
            self.shared.outbox.write(&self.origin, stream, kept);
        }
        if kept.len() < text.len() {
            let note = format!("\n[This cell has printed {} MiB. The rest is dropped.]\n", MAX_TEXT_BYTES >> 20);
            self.shared.outbox.write(&self.origin, Stream::Stderr, &note);
        }
    }

    fn display(&self, kind: &str, display: &Display, execution_count: Option<u64>) -> Outgoing {
        let transient = execution_count.is_none().then_some(&display.transient);
        let content = DisplayContent { data: &display.data, metadata: &display.metadata, transient, execution_count };
        Outgoing::new(&self.origin, kind, &content)
    }
}

impl Frontend for Requester {
    fn emit(&self, output: Output<'_>) {
        self.shared.drain_capture();
        let message = match output {
            Output::Text(stream, text) => return self.write(stream, text),
            Output::Result(count, display) => self.display("execute_result", &display, Some(count)),
            Output::Display(display) => self.display("display_data", &display, None),
            Output::Update(display) => self.display("update_display_data", &display, None),
            Output::Clear { wait } => {
                self.text_bytes.store(0, Ordering::Relaxed);
                Outgoing::new(&self.origin, "clear_output", &json!({"wait": wait}))
            }
            Output::Error(failure) => Outgoing::new(&self.origin, "error", &failure),
            Output::Comm(comm) => Outgoing {
                metadata: to_bytes(&comm.metadata),
                buffers: comm.buffers.into_iter().map(Bytes::from).collect(),
                ..Outgoing::new(&self.origin, comm.kind.name(), &comm.content)
            },
        };
        self.shared.outbox.send(Channel::IoPub, message);
    }

    fn input(&self, prompt: &str, secret: bool, interrupted: &mut dyn FnMut() -> bool) -> Result<String, InputError> {
        if !self.takes_input.load(Ordering::Relaxed) {
            return Err(InputError::Unavailable);
        }
        let answers = self.shared.answers.lock();
        // Any that wait here answer prompts that were interrupted.
        answers.try_iter().for_each(drop);
        self.shared.drain_capture();
        let request = Outgoing::new(&self.origin, "input_request", &json!({"prompt": prompt, "password": secret}));
        self.shared.outbox.send(Channel::Stdin, request);
        loop {
            match answers.recv_timeout(INTERRUPT_POLL) {
                // Consoles send Ctrl-D as itself.
                Ok(answer) if answer == "\x04" => return Err(InputError::Ended),
                Ok(answer) => return Ok(answer),
                Err(RecvTimeoutError::Disconnected) => return Err(InputError::Ended),
                Err(RecvTimeoutError::Timeout) if interrupted() => return Err(InputError::Interrupted),
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
    }

    fn origin(&self) -> Option<&str> {
        self.origin.header.as_deref().and_then(|header| std::str::from_utf8(header).ok())
    }
}
