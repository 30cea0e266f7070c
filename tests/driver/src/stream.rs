//! Streams and events.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use crate::context::{Context, current};
use crate::queue::{Work, as_callback};
use crate::status::{Out, Outcome, Status, require};

const NON_BLOCKING: u32 = 1;
const DISABLE_TIMING: u32 = 2;

/// The handles up to this one name the default streams.
const PER_THREAD: usize = 2;

#[derive(Clone, Copy)]
pub struct Stream {
    /// A non-blocking stream passes the queue: its work is done within the call.
    blocking: bool,
    last_ticket: u64,
}

pub struct Event {
    timing: bool,
    /// The ticket and the time of the latest record.
    recorded: Option<(u64, Arc<OnceLock<Instant>>)>,
}

type Callback = unsafe extern "C" fn(usize, u32, usize);

impl Context {
    fn stream(&self, handle: usize) -> Outcome<Stream> {
        if handle <= PER_THREAD {
            return Ok(Stream { blocking: true, last_ticket: self.queue.last_ticket() });
        }
        self.streams.get(handle)
    }

    /// Gives the work's ticket.
    fn submit_always(&self, stream: usize, work: Work) -> Outcome<u64> {
        if !self.stream(stream)?.blocking {
            self.queue.run(work);
            return Ok(0);
        }
        let ticket = self.queue.push(work);
        self.streams.0.lock().entry(stream).and_modify(|stream| stream.last_ticket = ticket.max(stream.last_ticket));
        Ok(ticket)
    }

    /// Queues work that is skipped after a fault, and gives its ticket.
    pub fn submit(
        &self,
        stream: usize,
        work: impl FnOnce(&dyn Fn() -> bool) -> Outcome + Send + 'static,
    ) -> Outcome<u64> {
        self.submit_always(stream, Box::new(|queue, fault| fault.and_then(|()| work(&|| queue.is_stopped()))))
    }

    fn event_ticket(&self, event: usize) -> Outcome<u64> {
        Ok(self.events.get(event)?.lock().recorded.as_ref().map_or(0, |recorded| recorded.0))
    }
}

export! {
    fn cuStreamCreate(out: Out<usize>, flags: u32) {
        let context = current()?;
        require(flags <= NON_BLOCKING, Status::InvalidValue)?;
        out.set(context.streams.add(Stream { blocking: flags != NON_BLOCKING, last_ticket: 0 }))
    }

    fn cuStreamDestroy_v2(stream: usize) {
        current()?.streams.remove(stream).map(drop)
    }

    fn cuStreamQuery(stream: usize) {
        let context = current()?;
        context.queue.query(context.stream(stream)?.last_ticket)
    }

    fn cuStreamSynchronize(stream: usize) {
        let context = current()?;
        context.queue.wait(context.stream(stream)?.last_ticket)
    }

    fn cuStreamWaitEvent(stream: usize, event: usize, flags: u32) {
        let context = current()?;
        require(flags == 0, Status::InvalidValue)?;
        let ticket = context.event_ticket(event)?;
        if context.stream(stream)?.blocking { context.submit(stream, |_| Ok(())).map(drop) } else { context.queue.wait(ticket) }
    }

    fn cuStreamAddCallback(stream: usize, callback: Option<Callback>, data: usize, flags: u32) {
        let context = current()?;
        let callback = callback.filter(|_| flags == 0).ok_or(Status::InvalidValue)?;
        let work: Work = Box::new(move |_, fault| {
            // SAFETY: the caller gave this function for this data.
            as_callback(|| unsafe { callback(stream, fault.err().map_or(0, |status| status as u32), data) });
            Ok(())
        });
        context.submit_always(stream, work).map(drop)
    }

    fn cuEventCreate(out: Out<usize>, flags: u32) {
        let context = current()?;
        require(flags < 4, Status::InvalidValue)?;
        let event = Event { timing: flags & DISABLE_TIMING == 0, recorded: None };
        out.set(context.events.add(Arc::new(event.into())))
    }

    fn cuEventDestroy_v2(event: usize) {
        current()?.events.remove(event).map(drop)
    }

    fn cuEventRecord(event: usize, stream: usize) {
        let context = current()?;
        let (event, time) = (context.events.get(event)?, Arc::new(OnceLock::new()));
        let (mut event, reached) = (event.lock(), time.clone());
        let reach = move || reached.set(Instant::now()).or(Ok(()));
        // How soon an idle device gets there must not depend on when the host runs the queue's thread.
        let ticket = if context.queue.is_idle() {
            context.stream(stream).and_then(|_| reach()).map(|()| 0)
        } else {
            context.submit(stream, move |_| reach())
        }?;
        event.recorded = Some((ticket, time));
        Ok(())
    }

    fn cuEventQuery(event: usize) {
        let context = current()?;
        context.queue.query(context.event_ticket(event)?)
    }

    fn cuEventSynchronize(event: usize) {
        let context = current()?;
        context.queue.wait(context.event_ticket(event)?)
    }

    fn cuEventElapsedTime(out: Out<f32>, start: usize, end: usize) {
        let context = current()?;
        let time = |event| {
            let event = context.events.get(event)?;
            let event = event.lock();
            let (_, time) = event.recorded.as_ref().filter(|_| event.timing).ok_or(Status::InvalidHandle)?;
            time.get().copied().ok_or(Status::NotReady)
        };
        let (start, end) = (time(start)?, time(end)?);
        out.set(((end - start).as_secs_f32() - (start - end).as_secs_f32()) * 1e3)
    }
}
