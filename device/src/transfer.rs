//! Copies of contiguous bytes to, from and within a device. `None` is the default stream.

use crate::backend::Work;
use crate::{Device, Error, Result, Stream};

/// The most that [`Device::poke`] and [`Device::peek`] move.
pub(crate) const POKE_BYTES: usize = 4096;

impl Device {
    /// Copies to the device after the work in `stream`, and returns when that is done.
    pub fn upload(&self, to: u64, from: &[u8], stream: Option<&Stream>) -> Result<()> {
        // SAFETY: the wait ends the copy before the borrow ends.
        unsafe { self.start_upload(to, from.as_ptr(), from.len(), stream) }?;
        self.finish(stream)
    }

    /// Copies to the host after the work in `stream`, and returns when that is done.
    pub fn download(&self, to: &mut [u8], from: u64, stream: Option<&Stream>) -> Result<()> {
        // SAFETY: the wait ends the copy before the borrow ends.
        unsafe { self.start_download(to.as_mut_ptr(), from, to.len(), stream) }?;
        self.finish(stream)
    }

    /// Queues a copy to the device.
    ///
    /// # Safety
    /// `from` must be valid for reads until the stream has done the copy.
    pub unsafe fn start_upload(&self, to: u64, from: *const u8, bytes: usize, stream: Option<&Stream>) -> Result<()> {
        let stream = self.raw_stream(stream)?;
        // SAFETY: the caller keeps the memory valid.
        self.call(|backend| if bytes == 0 { Ok(()) } else { unsafe { backend.upload(to, from, bytes, stream) } })
    }

    /// Queues a copy to the host.
    ///
    /// # Safety
    /// `to` must be valid for writes until the stream has done the copy.
    pub unsafe fn start_download(&self, to: *mut u8, from: u64, bytes: usize, stream: Option<&Stream>) -> Result<()> {
        let stream = self.raw_stream(stream)?;
        // SAFETY: the caller keeps the memory valid.
        self.call(|backend| if bytes == 0 { Ok(()) } else { unsafe { backend.download(to, from, bytes, stream) } })
    }

    /// Whether this host memory is pinned or managed, and so is freed only after the work queued on the device.
    pub fn is_pinned(&self, host: usize, bytes: usize) -> bool {
        self.0.resources.lock().is_pinned(host, bytes)
    }

    /// Queues a copy between two ranges that do not overlap.
    pub fn copy(&self, to: u64, from: u64, bytes: usize, stream: Option<&Stream>) -> Result<()> {
        let stream = self.raw_stream(stream)?;
        self.call(|backend| if bytes == 0 { Ok(()) } else { backend.copy(to, from, bytes, stream) })
    }

    /// Queues the setting of each byte in a range.
    pub fn fill(&self, to: u64, value: u8, bytes: usize, stream: Option<&Stream>) -> Result<()> {
        let stream = self.raw_stream(stream)?;
        self.call(|backend| if bytes == 0 { Ok(()) } else { backend.fill(to, value, bytes, stream) })
    }

    /// Writes up to 4,096 bytes at once, even while a kernel runs.
    pub fn poke(&self, to: u64, from: &[u8]) -> Result<()> {
        check_small(from.len())?;
        self.call(|backend| backend.poke(to, from))
    }

    /// Reads up to 4,096 bytes at once, even while a kernel runs.
    pub fn peek(&self, to: &mut [u8], from: u64) -> Result<()> {
        check_small(to.len())?;
        self.call(|backend| backend.peek(to, from))
    }

    fn finish(&self, stream: Option<&Stream>) -> Result<()> {
        let stream = self.raw_stream(stream)?;
        self.call(|backend| backend.wait(Work::Stream(stream), &mut || false))
    }
}

fn check_small(bytes: usize) -> Result<()> {
    if bytes > POKE_BYTES {
        return Err(Error::Invalid(format!("{bytes} bytes is more than the {POKE_BYTES} that can pass a kernel")));
    }
    Ok(())
}
