//! Runs the compiler's front end. A large program is typed on a thread of its own, so that its user can give up.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};

use rustc_hash::FxHashMap;
use warpbook_compiler::{
    Constant, Dependency, Diagnostic, Function, Host, Inference, Memo, ObjectId, Query, Request, Trace,
};

use crate::background::{self, POLL};
use crate::error::{REPORT_IT, contain};

/// Bytes of source, over all of a program's functions. Less is typed in a few milliseconds.
const LARGE_SOURCE: usize = 20_000;

/// A host that may have a user waiting.
pub trait Session: Host {
    /// Runs `wait`, which asks nothing of the host. `false` if the user has given up since.
    fn wait(&mut self, wait: &mut (dyn FnMut() + Send)) -> bool;
}

/// Device functions that have not changed since `memo` was made are not typed again.
pub(crate) fn infer(request: &Request, session: &mut dyn Session, mut memo: Option<&mut Memo>) -> Inference {
    // A program's size is known only as its functions are found, so it starts here, and is cut short if it is large.
    let (mut metered, mut left) = (Metered { host: session, size: size(&request.function) }, memo.as_deref().cloned());
    let small = (metered.size < LARGE_SOURCE).then(|| contained(request, &mut metered, left.as_mut()));
    let (inference, left) = match small {
        Some(inference) if metered.size < LARGE_SOURCE => (inference, left),
        _ => on_a_thread(request, session, memo.as_deref().cloned()),
    };
    if let Some((memo, left)) = memo.take().zip(left) {
        *memo = left;
    }
    inference
}

fn contained(request: &Request, host: &mut dyn Host, memo: Option<&mut Memo>) -> Inference {
    let outcome = contain(|| match memo {
        Some(memo) => warpbook_compiler::infer_again(request, host, memo),
        None => warpbook_compiler::infer(request, host),
    });
    outcome.unwrap_or_else(|panic| failed(request, format!("internal compiler error: {panic}"), Some(REPORT_IT)))
}

fn failed(request: &Request, message: String, help: Option<&str>) -> Inference {
    let error =
        Diagnostic { help: help.map(Into::into), ..Diagnostic::new(request.function.definition.span(), message) };
    Inference { program: Err(vec![error]), trace: Trace::default(), dependencies: Vec::new() }
}

fn size(function: &Function) -> usize {
    function.definition.span().range.len()
}

/// Answers until it has handed out a large program's worth of functions.
struct Metered<'a> {
    host: &'a mut dyn Host,
    size: usize,
}

impl Host for Metered<'_> {
    fn answer(&mut self, query: &Query) -> Option<Constant> {
        let answer = self.host.answer(query);
        if let Some(Constant::Function(function)) = &answer {
            self.size += size(function);
        }
        answer.filter(|_| self.size < LARGE_SOURCE)
    }

    fn names(&mut self, owner: ObjectId) -> Vec<String> {
        if self.size < LARGE_SOURCE { self.host.names(owner) } else { Vec::new() }
    }
}

enum Message {
    Answer(Query, Sender<Option<Constant>>),
    Names(ObjectId, Sender<Vec<String>>),
    Done(Box<(Inference, Option<Memo>)>),
}

/// The host, from the compiler's thread. Once nobody listens it knows no name, which soon ends the typing.
struct Remote(Sender<Message>);

impl Remote {
    fn ask<T: Default>(&self, question: impl FnOnce(Sender<T>) -> Message) -> T {
        let (sender, reply) = mpsc::channel();
        self.0.send(question(sender)).ok().and_then(|()| reply.recv().ok()).unwrap_or_default()
    }
}

impl Host for Remote {
    fn answer(&mut self, query: &Query) -> Option<Constant> {
        self.ask(|reply| Message::Answer(query.clone(), reply))
    }

    fn names(&mut self, owner: ObjectId) -> Vec<String> {
        self.ask(|reply| Message::Names(owner, reply))
    }
}

fn on_a_thread(request: &Request, session: &mut dyn Session, mut memo: Option<Memo>) -> (Inference, Option<Memo>) {
    let ((sender, messages), wanted) = (mpsc::channel(), request.clone());
    let started = background::spawn(move || {
        let mut remote = Remote(sender);
        let inference = contained(&wanted, &mut remote, memo.as_mut());
        drop(remote.0.send(Message::Done(Box::new((inference, memo)))));
    });
    let outcome = started.map_err(|error| error.to_string()).and_then(|()| serve(session, messages));
    outcome.unwrap_or_else(|reason| (failed(request, reason, None), None))
}

fn serve(session: &mut dyn Session, mut messages: Receiver<Message>) -> Result<(Inference, Option<Memo>), String> {
    loop {
        let mut message = Err(RecvTimeoutError::Timeout);
        let (slot, messages) = (&mut message, &mut messages);
        if !session.wait(&mut move || *slot = messages.recv_timeout(POLL)) {
            return Err("the compilation was interrupted".into());
        }
        match message {
            Ok(Message::Answer(query, reply)) => drop(reply.send(session.answer(&query))),
            Ok(Message::Names(owner, reply)) => drop(reply.send(session.names(owner))),
            Ok(Message::Done(outcome)) => return Ok(*outcome),
            Err(RecvTimeoutError::Timeout) => {}
            Err(lost) => return Err(format!("internal compiler error: {lost}")),
        }
    }
}

/// Answers as the interpreter once did.
pub(crate) struct Replay<'a>(FxHashMap<&'a Query, &'a Option<Constant>>);

impl Replay<'_> {
    pub fn of(dependencies: &[Dependency]) -> Replay<'_> {
        Replay(dependencies.iter().map(|dependency| (&dependency.query, &dependency.answer)).collect())
    }
}

impl Host for Replay<'_> {
    fn answer(&mut self, query: &Query) -> Option<Constant> {
        (*self.0.get(query)?).clone()
    }

    fn names(&mut self, _owner: ObjectId) -> Vec<String> {
        Vec::new()
    }
}

impl Session for Replay<'_> {
    fn wait(&mut self, wait: &mut (dyn FnMut() + Send)) -> bool {
        wait();
        true
    }
}
