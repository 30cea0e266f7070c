//! A kernel's life: binding, serving requests in order, and stopping.

use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock, Weak, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use jupyter_protocol::ConnectionInfo;
use parking_lot::Mutex;
use serde_json::{Map, Value};
use tokio::sync::oneshot;
use warpbook_shell::Shell;

use crate::capture::Capture;
use crate::handlers::{Exchange, Next};
use crate::outbox::{Channel, Outbox};
use crate::requester::Requester;
use crate::sockets::Sockets;
use crate::wire::{Incoming, Origin, PROTOCOL_VERSION};
use crate::{Error, Host};

/// After a failure, how long the cells of a "run all" have to arrive and be aborted with the rest.
const ABORT_WINDOW: Duration = Duration::from_millis(20);

/// What the shell's thread, the sockets' thread and the senders of output have in common.
pub struct Shared {
    pub host: Arc<dyn Host>,
    pub outbox: Outbox,
    /// The content of a `kernel_info_reply`.
    pub about: Map<String, Value>,
    pub answers: Mutex<mpsc::Receiver<String>>,
    requests: mpsc::Sender<Incoming>,
    wake: UnixStream,
    /// Requests that have been queued for the shell and not yet answered.
    backlog: AtomicUsize,
    stopping: AtomicBool,
    capture: OnceLock<Arc<Capture>>,
}

impl Shared {
    pub fn enqueue(&self, request: Incoming) {
        self.backlog.fetch_add(1, Ordering::SeqCst);
        let _ = self.requests.send(request);
        self.wake();
    }

    pub fn is_busy(&self) -> bool {
        self.backlog.load(Ordering::SeqCst) > 0
    }

    pub fn stop(&self) {
        if !self.stopping.swap(true, Ordering::SeqCst) {
            self.host.stopping();
            self.wake();
        }
    }

    pub fn drain_capture(&self) {
        if let Some(capture) = self.capture.get() {
            capture.drain();
        }
    }

    fn wake(&self) {
        // A full socket will wake its reader anyway.
        let _ = (&self.wake).write(&[0]);
    }
}

pub struct Kernel {
    shared: Arc<Shared>,
    requests: mpsc::Receiver<Incoming>,
    woken: UnixStream,
    /// The latest request to run code, which owns output that comes with no request of its own.
    latest: Arc<Mutex<Arc<Requester>>>,
    sockets: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

pub fn read_connection_file(path: &Path) -> Result<ConnectionInfo, Error> {
    let read = || -> io::Result<ConnectionInfo> { Ok(serde_json::from_slice(&std::fs::read(path)?)?) };
    read().map_err(|source| Error::ConnectionFile { path: path.to_owned(), source })
}

impl Kernel {
    /// Opens the sockets. `about` holds the fields of a `kernel_info_reply` that describe the language.
    pub fn bind(info: &ConnectionInfo, mut about: Map<String, Value>, host: Arc<dyn Host>) -> Result<Self, Error> {
        if !info.key.is_empty() && info.signature_scheme != "hmac-sha256" {
            return Err(Error::SignatureScheme(info.signature_scheme.clone()));
        }
        about.insert("status".into(), "ok".into());
        about.insert("protocol_version".into(), PROTOCOL_VERSION.into());
        let (wake, woken) = UnixStream::pair()?;
        wake.set_nonblocking(true)?;
        let (request_sender, requests) = mpsc::channel();
        let (answer_sender, answers) = mpsc::channel();
        let shared = Arc::new(Shared {
            host,
            outbox: Outbox::default(),
            about,
            answers: Mutex::new(answers),
            requests: request_sender,
            wake,
            backlog: AtomicUsize::new(0),
            stopping: AtomicBool::new(false),
            capture: OnceLock::new(),
        });

        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let sockets = runtime.block_on(Sockets::bind(info, &shared))?;
        let (close, closed) = oneshot::channel();
        let serve = move || runtime.block_on(sockets.serve(answer_sender, closed));
        let thread = thread::Builder::new().name("jupyter".into()).spawn(serve)?;
        let latest = Arc::new(Mutex::new(Requester::new(&shared, &Origin::default())));
        Ok(Self { shared, requests, woken, latest, sockets: Some((close, thread)) })
    }

    /// From now on, whatever the process writes to descriptors 1 and 2 goes to the latest cell.
    pub fn capture_output(&self) -> Result<(), Error> {
        let latest: Weak<_> = Arc::downgrade(&self.latest);
        let capture = Capture::start(Box::new(move |stream, text| {
            if let Some(latest) = latest.upgrade() {
                latest.lock().write(stream, text);
            }
        }))?;
        self.shared.capture.get_or_init(|| capture);
        Ok(())
    }

    /// Answers requests until a client or a cell asks the kernel to stop.
    pub fn serve(self, shell: &mut dyn Shell) {
        while !self.shared.stopping.load(Ordering::SeqCst) {
            if let Ok(request) = self.requests.try_recv() {
                self.answer(shell, &request, false);
            } else {
                shell.idle(self.woken.as_fd());
                // It can only fail by being interrupted, and then we look again.
                let _ = (&self.woken).read(&mut [0; 256]);
            }
        }
    }

    fn answer(&self, shell: &mut dyn Shell, request: &Incoming, aborting: bool) {
        let exchange = Exchange::begin(&self.shared, Channel::Shell, request);
        let adopt = || {
            self.shared.drain_capture();
            let requester = Requester::new(&self.shared, &request.origin);
            *self.latest.lock() = requester.clone();
            requester
        };
        let (reply, next) = exchange.ask(shell, aborting, &adopt);
        // They are taken before the reply leaves, so that what a client sends in answer to it is never aborted.
        let doomed: Vec<Incoming> = if next == Next::AbortQueued {
            thread::sleep(ABORT_WINDOW);
            self.requests.try_iter().collect()
        } else {
            Vec::new()
        };
        self.shared.drain_capture();
        exchange.end(reply);
        self.shared.backlog.fetch_sub(1, Ordering::SeqCst);
        for request in &doomed {
            self.answer(shell, request, true);
        }
        if next == Next::Stop {
            self.shared.stop();
        }
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        if let Some(capture) = self.shared.capture.get()
            && let Err(error) = capture.stop()
        {
            self.shared.host.log(format_args!("cannot restore standard output: {error}"));
        }
        if let Some((close, thread)) = self.sockets.take() {
            drop(close);
            let _ = thread.join();
        }
    }
}
