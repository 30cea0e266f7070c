//! Work that cannot be stopped, and that a user need not wait for.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use warpbook_device::Interrupt;

use crate::error::contain;
use crate::{Error, Result};

pub(crate) const POLL: Duration = Duration::from_millis(20);
/// LLVM recurses over long chains of instructions. Only the pages that it touches are ever committed.
const STACK_BYTES: usize = 64 << 20;

/// Runs `work` on a thread of its own. After an interrupt that thread goes on, and its result is dropped.
pub(crate) fn run<T: Send + 'static>(
    interrupt: Interrupt<'_>,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let (sender, receiver) = mpsc::channel();
    spawn(move || drop(sender.send(contain(work))))?;
    loop {
        match receiver.recv_timeout(POLL) {
            Ok(outcome) => return outcome.map_err(Error::Panic)?,
            Err(RecvTimeoutError::Timeout) if interrupt() => return Err(warpbook_device::Error::Interrupted.into()),
            Err(RecvTimeoutError::Timeout) => {}
            Err(lost) => return Err(Error::Panic(lost.to_string())),
        }
    }
}

pub(crate) fn spawn(work: impl FnOnce() + Send + 'static) -> Result<()> {
    let builder = thread::Builder::new().name("warpbook-compiler".into()).stack_size(STACK_BYTES);
    builder.spawn(work).map(drop).map_err(Error::Thread)
}
