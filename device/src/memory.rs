//! Memory on a device, and host memory that a device can reach.

use std::alloc::Layout;
use std::ptr::NonNull;

use crate::backend::{Resource, Work};
use crate::resources::Owned;
use crate::{Device, Error, Interrupt, Result};

/// The driver pins whole pages, and refuses to pin one twice. No page on a supported host is larger.
const PAGE: usize = if cfg!(target_arch = "x86_64") { 4 << 10 } else { 64 << 10 };

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MemoryKind {
    Device,
    /// Host memory, locked in place and mapped into the device's address space.
    Pinned,
    /// Memory that moves between the host and the device as each touches it.
    Managed {
        attach_global: bool,
    },
}

#[derive(Debug, Clone, Copy)]
pub struct MemoryInfo {
    pub free: usize,
    pub total: usize,
}

/// An allocation, freed when dropped. The host's side of it, if any, stays valid even after the device is closed.
pub struct Buffer {
    owned: Owned,
    address: u64,
    host: Option<usize>,
    size: usize,
}

impl Buffer {
    /// The address that kernels use.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// The address that the host uses, for pinned and managed memory.
    pub fn host_address(&self) -> Option<usize> {
        self.host
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn device(&self) -> &Device {
        &self.owned.device
    }
}

impl Device {
    pub fn memory_info(&self) -> Result<MemoryInfo> {
        self.collect()?;
        self.call(|backend| backend.memory_info())
    }

    /// Never waits for the device, and so cannot use dropped memory that queued work may still touch.
    pub fn allocate(&self, size: usize, kind: MemoryKind) -> Result<Buffer> {
        self.check_alive()?;
        if let Some(buffer) = self.try_allocate(size, kind)? {
            return Ok(buffer);
        }
        let MemoryInfo { free, total } = self.memory_info()?;
        self.try_allocate(size, kind)?.ok_or(Error::OutOfMemory { requested: size, free, total })
    }

    /// [`Device::allocate`], which waits for the device if memory is short.
    pub fn allocate_or_wait(&self, size: usize, kind: MemoryKind, interrupt: Interrupt<'_>) -> Result<Buffer> {
        match self.allocate(size, kind) {
            Err(Error::OutOfMemory { .. }) => self.call(|backend| backend.wait(Work::All, interrupt))?,
            outcome => return outcome,
        }
        self.wait_and_collect()?;
        self.allocate(size, kind)
    }

    fn try_allocate(&self, size: usize, kind: MemoryKind) -> Result<Option<Buffer>> {
        // The driver refuses an empty allocation.
        let bytes = size.max(1);
        let reused = if kind == MemoryKind::Device { self.0.resources.lock().reuse(bytes) } else { None };
        if reused.is_none() {
            self.trim()?;
        }
        Ok(match kind {
            MemoryKind::Device => {
                let address = if reused.is_some() { reused } else { self.call(|backend| backend.allocate(bytes))? };
                address.map(|address| {
                    let owned = self.own(Resource::Memory { address, bytes });
                    Buffer { owned, address, host: None, size }
                })
            }
            MemoryKind::Managed { attach_global } => {
                self.call(|backend| backend.allocate_managed(bytes, attach_global))?.map(|(address, host)| {
                    let owned = self.own(Resource::Managed { address, host, bytes });
                    Buffer { owned, address, host: Some(host), size }
                })
            }
            // The pages are ours and not the driver's, so that host arrays over them outlive a reset.
            MemoryKind::Pinned => {
                let pages = Pages::new(bytes).ok_or(Error::OutOfHostMemory { requested: size })?;
                // SAFETY: the buffer owns the pages, and frees them only after the resource is destroyed.
                let mut buffer = unsafe { self.pin(pages.start(), bytes) }?;
                buffer.size = size;
                buffer.owned.pages = Some(pages);
                Some(buffer)
            }
        })
    }

    /// Locks host memory in place and maps it into the device's address space.
    ///
    /// # Safety
    /// The memory must stay valid until the buffer has been passed to [`Device::unpin`] or the device is closed.
    pub unsafe fn pin(&self, host: *mut u8, bytes: usize) -> Result<Buffer> {
        // SAFETY: the caller keeps the memory valid.
        let address = self.call(|backend| unsafe { backend.pin(host, bytes) })?;
        let host = host.expose_provenance();
        let owned = self.own(Resource::Pinned { address, host, bytes });
        Ok(Buffer { owned, address, host: Some(host), size: bytes })
    }

    /// Undoes [`Device::pin`] now, after the work that may use the memory.
    pub fn unpin(&self, buffer: Buffer) -> Result<()> {
        if !self.is_alive() {
            return Ok(());
        }
        drop(buffer);
        self.wait_and_collect()
    }
}

/// Whole pages of host memory.
pub(crate) struct Pages {
    start: NonNull<u8>,
    layout: Layout,
}

// SAFETY: this is plain memory with one owner.
unsafe impl Send for Pages {}
// SAFETY: a shared reference gives only the address.
unsafe impl Sync for Pages {}

impl Pages {
    pub(crate) fn new(bytes: usize) -> Option<Self> {
        let layout = Layout::from_size_align(bytes.max(1), PAGE).ok()?.pad_to_align();
        // SAFETY: the layout is not empty.
        NonNull::new(unsafe { std::alloc::alloc(layout) }).map(|start| Self { start, layout })
    }

    pub(crate) fn start(&self) -> *mut u8 {
        self.start.as_ptr()
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: `new` allocated this with the same layout.
        unsafe { std::alloc::dealloc(self.start.as_ptr(), self.layout) }
    }
}
