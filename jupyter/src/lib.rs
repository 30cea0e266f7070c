//! The Jupyter wire protocol, version 5.3, over a [`Shell`](warpbook_shell::Shell).
//!
//! [`Kernel::bind`] starts a thread that owns the five sockets. It answers heartbeats, control requests and early
//! `kernel_info` requests on its own, so the shell may take its time to load. [`Kernel::serve`] then drives the shell
//! on the calling thread.
//!
//! This crate knows nothing of GPUs or of the interpreter.

mod capture;
mod gate;
mod handlers;
mod kernel;
mod outbox;
mod process;
mod requester;
mod requests;
mod sockets;
mod wire;

use std::io;
use std::path::PathBuf;

pub use gate::{MAX_MESSAGE_BYTES, MAX_MESSAGE_FRAMES};
pub use jupyter_protocol::ConnectionInfo;
pub use kernel::{Kernel, read_connection_file};
pub use process::{Host, ThisProcess};
pub use requester::MAX_TEXT_BYTES;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read the connection file {}: {source}", path.display())]
    ConnectionFile { path: PathBuf, source: io::Error },
    #[error("the signature scheme `{0}` is not supported; use `hmac-sha256`")]
    SignatureScheme(String),
    #[error("cannot listen on {address}: {source}")]
    Listen { address: String, source: io::Error },
    #[error("cannot open a socket: {0}")]
    Socket(#[from] zeromq::ZmqError),
    #[error(transparent)]
    Io(#[from] io::Error),
}
