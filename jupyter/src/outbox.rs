//! The queue from any thread to the sockets. It keeps order, and joins runs of text into few messages.

use std::collections::VecDeque;
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::Notify;
use warpbook_shell::Stream;

use crate::wire::{Origin, Outgoing};

/// How long text waits for more text.
const TEXT_DELAY: Duration = Duration::from_millis(25);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Channel {
    Shell,
    Control,
    Stdin,
    IoPub,
}

impl Channel {
    pub fn name(self) -> &'static str {
        match self {
            Self::Shell => "shell",
            Self::Control => "control",
            Self::Stdin => "stdin",
            Self::IoPub => "iopub",
        }
    }
}

#[derive(Default)]
pub struct Outbox {
    queue: Mutex<Queue>,
    filled: Notify,
}

#[derive(Default)]
struct Queue {
    messages: VecDeque<(Channel, Outgoing)>,
    /// Comes after `messages`, and may still grow.
    text: Option<(Origin, Stream, String)>,
}

impl Queue {
    fn push(&mut self, channel: Channel, mut message: Outgoing) {
        if channel == Channel::IoPub {
            let topic = format!("kernel.{}", message.kind);
            message.origin.identities = vec![Bytes::from(topic)];
        }
        self.messages.push_back((channel, message));
    }

    fn seal_text(&mut self) {
        if let Some((origin, stream, text)) = self.text.take() {
            self.push(Channel::IoPub, Outgoing::new(&origin, "stream", &json!({"name": stream.name(), "text": text})));
        }
    }
}

impl Outbox {
    pub fn send(&self, channel: Channel, message: Outgoing) {
        let mut queue = self.queue.lock();
        queue.seal_text();
        queue.push(channel, message);
        self.filled.notify_one();
    }

    pub fn write(&self, origin: &Origin, stream: Stream, text: &str) {
        let mut queue = self.queue.lock();
        match &mut queue.text {
            Some((last_origin, last_stream, run)) if *last_stream == stream && last_origin.header == origin.header => {
                run.push_str(text);
            }
            _ => {
                queue.seal_text();
                queue.text = Some((origin.clone(), stream, text.to_owned()));
                self.filled.notify_one();
            }
        }
    }

    pub async fn next(&self) -> (Channel, Outgoing) {
        loop {
            let has_text = {
                let mut queue = self.queue.lock();
                if let Some(message) = queue.messages.pop_front() {
                    return message;
                }
                queue.text.is_some()
            };
            if !has_text {
                self.filled.notified().await;
            } else if tokio::time::timeout(TEXT_DELAY, self.filled.notified()).await.is_err() {
                self.queue.lock().seal_text();
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        let queue = self.queue.lock();
        queue.messages.is_empty() && queue.text.is_none()
    }
}
