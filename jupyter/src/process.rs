//! What the kernel does to the process that it lives in.

use std::fmt;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use rustix::io::Errno;
use rustix::process::{self, Pid, Signal};

/// How long a cell, a thread or an exit hook may hold up a shutdown.
const GRACE: Duration = Duration::from_secs(10);

pub trait Host: Send + Sync {
    /// Interrupts the running cell.
    fn interrupt(&self);

    /// Whether whoever started the kernel has gone.
    fn is_orphaned(&self) -> bool;

    /// Notes that the kernel has been told to stop.
    fn stopping(&self);

    /// Writes a line where the server's operator will see it, and never into a cell.
    fn log(&self, line: fmt::Arguments<'_>);
}

/// The host of a kernel that has a process to itself.
pub struct ThisProcess {
    log: File,
    launcher: Option<Pid>,
    launcher_is_parent: bool,
    /// Starts the countdown to a forced end.
    deadline: mpsc::Sender<()>,
}

impl ThisProcess {
    /// Call it before standard error is captured.
    pub fn new() -> io::Result<Self> {
        let launcher = std::env::var("JPY_PARENT_PID").ok().and_then(|text| text.parse::<i32>().ok());
        // Process 1 never goes, and is what a launcher in a container reports.
        let launcher = launcher.filter(|&pid| pid > 1).and_then(Pid::from_raw);
        let launcher_is_parent = launcher == process::getppid();
        // A launcher that cannot be seen now is in another namespace, so its number means nothing here.
        let launcher = launcher.filter(|&pid| exists(pid));
        let log = io::stderr().as_fd().try_clone_to_owned()?.into();
        Ok(Self { log, launcher, launcher_is_parent, deadline: start_watchdog()? })
    }
}

/// Long before it is needed: a thread that is starting can take the signal that interrupts the last cell, and a
/// shell that is busy may notice only those that reach its own thread.
fn start_watchdog() -> io::Result<mpsc::Sender<()>> {
    let (deadline, set) = mpsc::channel();
    thread::Builder::new().name("watchdog".into()).spawn(move || {
        if set.recv().is_ok() {
            thread::sleep(GRACE);
            let _ = process::kill_process(process::getpid(), Signal::KILL);
        }
    })?;
    Ok(deadline)
}

fn exists(pid: Pid) -> bool {
    process::test_kill_process(pid) != Err(Errno::SRCH)
}

impl Host for ThisProcess {
    fn interrupt(&self) {
        // Like Ctrl-C, it reaches the cell's subprocesses too, unless the group is someone else's.
        let result = if process::getpgrp() == process::getpid() {
            process::kill_current_process_group(Signal::INT)
        } else {
            process::kill_process(process::getpid(), Signal::INT)
        };
        if let Err(error) = result {
            self.log(format_args!("cannot interrupt the cell: {error}"));
        }
    }

    fn is_orphaned(&self) -> bool {
        // A dead parent exists until it is reaped, but its children are handed on at once.
        self.launcher
            .is_some_and(|pid| if self.launcher_is_parent { process::getppid() != Some(pid) } else { !exists(pid) })
    }

    fn stopping(&self) {
        let _ = self.deadline.send(());
    }

    fn log(&self, line: fmt::Arguments<'_>) {
        let _ = (&self.log).write_all(format!("[warpbook] {line}\n").as_bytes());
    }
}
