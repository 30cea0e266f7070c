//! What each request means, and the reply that it gets.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use chrono::{SecondsFormat, Utc};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::to_raw_value;
use serde_json::{Map, Value, json};
use warpbook_shell::{Action, Cell, Comm, CommKind, Completeness, Failure, HistoryQuery, Json, Shell};

use crate::kernel::Shared;
use crate::outbox::Channel;
use crate::requester::Requester;
use crate::requests;
use crate::wire::{Incoming, Outgoing, to_bytes};

/// What the kernel does after a reply.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Next {
    Continue,
    AbortQueued,
    Stop,
}

/// Makes this request the owner of the process's output, and gives the way back to its client.
type Adopt<'a> = &'a dyn Fn() -> Arc<Requester>;
type Answer = (Option<Outgoing>, Next);

/// One request, from the `busy` status to the `idle` one.
pub struct Exchange<'a> {
    shared: &'a Shared,
    channel: Channel,
    request: &'a Incoming,
}

impl<'a> Exchange<'a> {
    pub fn begin(shared: &'a Shared, channel: Channel, request: &'a Incoming) -> Self {
        let exchange = Self { shared, channel, request };
        exchange.publish("status", &json!({"execution_state": "busy"}));
        exchange
    }

    pub fn end(self, reply: Option<Outgoing>) {
        if let Some(reply) = reply {
            self.shared.outbox.send(self.channel, reply);
        }
        self.publish("status", &json!({"execution_state": "idle"}));
    }

    /// Answers a request that needs no shell.
    pub fn ask_kernel(&self) -> Answer {
        self.about_kernel().unwrap_or_else(|error| self.malformed(&error))
    }

    pub fn ask(&self, shell: &mut dyn Shell, aborting: bool, adopt: Adopt<'_>) -> Answer {
        self.about_shell(shell, aborting, adopt).unwrap_or_else(|error| self.malformed(&error))
    }

    fn about_kernel(&self) -> serde_json::Result<Answer> {
        Ok(match self.request.kind.as_str() {
            "kernel_info_request" => (self.reply(&self.shared.about), Next::Continue),
            "interrupt_request" => {
                self.shared.host.interrupt();
                (self.reply(&json!({"status": "ok"})), Next::Continue)
            }
            "shutdown_request" => {
                let restart = self.content::<requests::Shutdown>()?.restart.unwrap_or(false);
                let content = json!({"status": "ok", "restart": restart});
                self.publish("shutdown_reply", &content);
                (self.reply(&content), Next::Stop)
            }
            kind => {
                let reason = format!("{kind:.80} is not supported on {}", self.channel.name());
                self.shared.host.log(format_args!("ignored a message: {}", reason.escape_debug()));
                (self.refuse("NotImplementedError", reason), Next::Continue)
            }
        })
    }

    fn about_shell(&self, shell: &mut dyn Shell, aborting: bool, adopt: Adopt<'_>) -> serde_json::Result<Answer> {
        if let Some(kind) = CommKind::named(&self.request.kind) {
            self.content::<requests::CommMessage>()?;
            let Incoming { content, metadata, buffers, .. } = self.request;
            let buffers = buffers.iter().map(|buffer| buffer.to_vec()).collect();
            shell.receive(Comm { kind, content: content.clone(), metadata: metadata.clone(), buffers }, adopt());
            return Ok((None, Next::Continue));
        }
        let reply = match self.request.kind.as_str() {
            "execute_request" if aborting => self.reply(&json!({"status": "aborted"})),
            "execute_request" => return self.execute(shell, adopt),
            "complete_request" => self.reply(&complete(shell, &self.content()?)),
            "inspect_request" => self.reply(&inspect(shell, &self.content()?)),
            "is_complete_request" => self.reply(&is_complete(shell, &self.content()?)),
            "history_request" => self.reply(&history(shell, &self.content::<requests::History>()?.into())),
            "comm_info_request" => self.reply(&comm_info(shell, &self.content()?)),
            _ => return self.about_kernel(),
        };
        Ok((reply, Next::Continue))
    }

    fn execute(&self, shell: &mut dyn Shell, adopt: Adopt<'_>) -> serde_json::Result<Answer> {
        #[derive(Serialize)]
        struct Reply<'a> {
            status: &'a str,
            execution_count: u64,
            user_expressions: Json,
            payload: Vec<Json>,
            #[serde(flatten)]
            failure: Option<&'a Failure>,
        }

        let request: requests::Execute = self.content()?;
        let metadata = serde_json::from_str::<requests::ExecuteMetadata>(self.request.metadata.get());
        let silent = request.silent.unwrap_or(false);
        let cell = Cell {
            code: request.code.0,
            silent,
            store_history: !silent && request.store_history.unwrap_or(true),
            id: metadata.ok().map(|metadata| metadata.cell_id),
            expressions: request.user_expressions,
        };
        let started = Utc::now().to_rfc3339_opts(SecondsFormat::Micros, true);
        let requester = adopt();
        if !silent {
            self.publish("execute_input", &json!({"code": cell.code, "execution_count": shell.next_count()}));
        }
        requester.takes_input.store(request.allow_stdin.unwrap_or(false), Ordering::Relaxed);
        let outcome = shell.execute(&cell, requester.clone());
        requester.takes_input.store(false, Ordering::Relaxed);

        let status = if outcome.failure.is_some() { "error" } else { "ok" };
        let reply = self.reply(&Reply {
            status,
            execution_count: outcome.count,
            user_expressions: outcome.expressions.unwrap_or_else(|| raw(&json!({}))),
            payload: outcome.actions.iter().filter_map(payload).collect(),
            failure: outcome.failure.as_ref(),
        });
        let next = if outcome.actions.iter().any(|action| matches!(action, Action::Exit { .. })) {
            Next::Stop
        } else if outcome.failure.is_some() && !silent && request.stop_on_error.unwrap_or(true) {
            Next::AbortQueued
        } else {
            Next::Continue
        };
        let metadata = to_bytes(&json!({"started": started, "status": status}));
        Ok((reply.map(|reply| Outgoing { metadata, ..reply }), next))
    }

    fn content<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_str(self.request.content.get())
    }

    fn publish(&self, kind: &str, content: &impl Serialize) {
        self.shared.outbox.send(Channel::IoPub, Outgoing::new(&self.request.origin, kind, content));
    }

    /// Only a message that is a request gets a reply.
    fn reply(&self, content: &impl Serialize) -> Option<Outgoing> {
        let stem = self.request.kind.strip_suffix("_request")?;
        Some(Outgoing::new(&self.request.origin, format!("{stem}_reply"), content))
    }

    fn refuse(&self, name: &str, reason: String) -> Option<Outgoing> {
        self.reply(&json!({"status": "error", "ename": name, "evalue": reason, "traceback": []}))
    }

    /// The sender has proved who it is, so it is told, and not left waiting.
    fn malformed(&self, error: &serde_json::Error) -> Answer {
        let reason = format!("malformed {}: {:.200}", self.request.kind, error.to_string());
        self.shared.host.log(format_args!("dropped a message on {}: {reason}", self.channel.name()));
        (self.refuse("ValueError", reason), Next::Continue)
    }
}

fn raw(value: &impl Serialize) -> Json {
    to_raw_value(value).expect("messages have only string keys")
}

fn payload(action: &Action) -> Option<Json> {
    #[derive(Serialize)]
    struct Page<'a> {
        source: &'a str,
        data: &'a Json,
        start: u8,
    }

    Some(match action {
        Action::Page(data) => raw(&Page { source: "page", data, start: 0 }),
        Action::SetNextInput { text, replace } => {
            raw(&json!({"source": "set_next_input", "text": text, "replace": replace}))
        }
        Action::Exit { .. } => raw(&json!({"source": "ask_exit", "keepkernel": false})),
        Action::Detach => raw(&json!({"source": "ask_exit", "keepkernel": true})),
        // The client has the notebook, and saves it itself.
        Action::SaveNotebook(_) => return None,
    })
}

fn complete(shell: &mut dyn Shell, request: &requests::AboutCode) -> Value {
    let code = &request.code.0;
    let found = shell.complete(code, request.cursor());
    let [start, end] =
        [found.span.start, found.span.end].map(|at| code[..code.floor_char_boundary(at)].chars().count());
    let matches: Vec<&str> = found.candidates.iter().map(|candidate| candidate.text.as_str()).collect();
    let types: Vec<Value> = (found.candidates.iter())
        .map(|it| json!({"start": start, "end": end, "text": it.text, "type": it.kind, "signature": it.signature}))
        .collect();
    json!({
        "status": "ok",
        "matches": matches,
        "cursor_start": start,
        "cursor_end": end,
        "metadata": {"_jupyter_types_experimental": types},
    })
}

fn inspect(shell: &mut dyn Shell, request: &requests::AboutCode) -> impl Serialize + use<> {
    #[derive(Serialize)]
    struct Reply {
        status: &'static str,
        found: bool,
        data: Json,
        metadata: Value,
    }

    let data = shell.inspect(&request.code.0, request.cursor(), request.detail_level.is_some_and(|level| level > 0));
    Reply { status: "ok", found: data.is_some(), data: data.unwrap_or_else(|| raw(&json!({}))), metadata: json!({}) }
}

fn is_complete(shell: &mut dyn Shell, request: &requests::AboutCode) -> Value {
    match shell.completeness(&request.code.0) {
        Completeness::Complete => json!({"status": "complete"}),
        Completeness::Incomplete { indent } => json!({"status": "incomplete", "indent": " ".repeat(indent)}),
        Completeness::Invalid => json!({"status": "invalid"}),
    }
}

fn history(shell: &mut dyn Shell, query: &HistoryQuery) -> Value {
    let entries = shell.history(query).into_iter().map(|entry| {
        let cell = if query.with_output { json!([entry.code, entry.output]) } else { json!(entry.code) };
        json!([entry.session, entry.count, cell])
    });
    json!({"status": "ok", "history": entries.collect::<Value>()})
}

fn comm_info(shell: &mut dyn Shell, request: &requests::CommInfo) -> Value {
    let comms: Map<String, Value> = (shell.open_comms().into_iter())
        .filter(|comm| request.target_name.as_ref().is_none_or(|target| *target == comm.target))
        .map(|comm| (comm.id, json!({"target_name": comm.target})))
        .collect();
    json!({"status": "ok", "comms": comms})
}
