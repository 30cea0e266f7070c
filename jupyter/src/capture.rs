//! Output written straight to descriptors 1 and 2, by subprocesses, C libraries and a GPU's `printf`.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::thread;

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::pipe::{PipeFlags, pipe_with};
use rustix::stdio::{dup2_stderr, dup2_stdout};
use warpbook_shell::Stream;

const STREAMS: [Stream; 2] = [Stream::Stdout, Stream::Stderr];

type Sink = Box<dyn Fn(Stream, &str) + Send + Sync>;

pub struct Capture {
    pipes: [OwnedFd; 2],
    /// Kept open, so that a cell that closes a descriptor does not leave its pipe for ever at its end.
    _writers: [OwnedFd; 2],
    originals: [OwnedFd; 2],
    /// For each pipe, the start of a character whose end has not come. Whoever reads holds the lock.
    partial: Mutex<[Vec<u8>; 2]>,
    sink: Sink,
}

impl Capture {
    /// Redirects both descriptors, and drains them on a thread of its own, which never waits for the shell.
    pub fn start(sink: Sink) -> io::Result<Arc<Self>> {
        let originals = [io::stdout().as_fd().try_clone_to_owned()?, io::stderr().as_fd().try_clone_to_owned()?];
        let (stdout, stdout_writer) = pipe_with(PipeFlags::CLOEXEC)?;
        let (stderr, stderr_writer) = pipe_with(PipeFlags::CLOEXEC)?;
        dup2_stdout(&stdout_writer)?;
        dup2_stderr(&stderr_writer)?;
        let (pipes, _writers) = ([stdout, stderr], [stdout_writer, stderr_writer]);
        let capture = Arc::new(Self { pipes, _writers, originals, partial: Mutex::default(), sink });
        let shared = capture.clone();
        thread::Builder::new().name("capture".into()).spawn(move || {
            while matches!(poll(&mut shared.watch(), None), Ok(_) | Err(Errno::INTR)) {
                shared.drain();
            }
        })?;
        Ok(capture)
    }

    /// Gives the descriptors back, so that errors on the way out reach the server's log.
    pub fn stop(&self) -> io::Result<()> {
        dup2_stdout(&self.originals[0])?;
        Ok(dup2_stderr(&self.originals[1])?)
    }

    /// Hands on all that has been written so far. One read does it, because a pipe holds no more than the buffer.
    pub fn drain(&self) {
        let mut partial = self.partial.lock();
        let mut watched = self.watch();
        while poll(&mut watched, Some(&Timespec::default())) == Err(Errno::INTR) {}
        for (index, bytes) in partial.iter_mut().enumerate() {
            if watched[index].revents().contains(PollFlags::IN) {
                bytes.reserve(1 << 20);
                let _ = rustix::io::read(&self.pipes[index], rustix::buffer::spare_capacity(bytes));
                let whole = bytes.len() - unfinished_character(bytes);
                (self.sink)(STREAMS[index], &String::from_utf8_lossy(&bytes[..whole]));
                bytes.drain(..whole);
            }
        }
    }

    fn watch(&self) -> [PollFd<'_>; 2] {
        self.pipes.each_ref().map(|pipe| PollFd::new(pipe, PollFlags::IN))
    }
}

/// How many bytes at the end are the start of a character.
fn unfinished_character(bytes: &[u8]) -> usize {
    let tail = bytes.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
    if std::str::from_utf8(tail).is_err_and(|error| error.error_len().is_none()) { tail.len() } else { 0 }
}
