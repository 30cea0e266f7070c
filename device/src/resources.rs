//! Who owns what on a device, and when it is destroyed.
//!
//! Freeing on a GPU waits for every running kernel, and is forbidden inside a stream callback. So dropping a handle
//! only retires its resource. Retired memory is used again where that is safe, and the rest is destroyed in batches.

use rustc_hash::FxHashSet;

use crate::backend::{Resource, Work};
use crate::device::Context;
use crate::memory::Pages;
use crate::{Device, Result};

/// Past either of these, retired resources are destroyed when the device is next found idle.
const RETIRED_COUNT: usize = 64;
const RETIRED_BYTES: usize = 256 << 20;

#[derive(Default)]
pub(crate) struct Resources {
    live: FxHashSet<Resource>,
    retired: Vec<(Resource, Option<Pages>)>,
    retired_bytes: usize,
    /// Whether work may be queued anywhere but the default stream.
    pub(crate) has_streams: bool,
    closed: bool,
    released: bool,
}

impl Resources {
    /// Takes back retired memory of this size. On the default stream alone, its next use runs after its last.
    pub(crate) fn reuse(&mut self, wanted: usize) -> Option<u64> {
        if self.has_streams {
            return None;
        }
        let (index, address) = self.retired.iter().enumerate().rev().find_map(|(index, entry)| match entry.0 {
            Resource::Memory { address, bytes } if bytes == wanted => Some((index, address)),
            _ => None,
        })?;
        self.retired.swap_remove(index);
        self.retired_bytes -= wanted;
        Some(address)
    }

    /// Whether the host range lies in one pinned or managed allocation.
    pub(crate) fn is_pinned(&self, start: usize, length: usize) -> bool {
        self.live.iter().any(|resource| match *resource {
            Resource::Pinned { host, bytes, .. } | Resource::Managed { host, bytes, .. } => {
                host <= start && start + length <= host + bytes
            }
            _ => false,
        })
    }

    /// True once: when the device is closed and its last resource is gone.
    fn take_release(&mut self) -> bool {
        self.closed && self.live.is_empty() && !std::mem::replace(&mut self.released, true)
    }
}

/// A resource that is retired when this is dropped.
pub(crate) struct Owned {
    pub(crate) device: Device,
    pub(crate) resource: Resource,
    /// Host memory that must outlive the resource.
    pub(crate) pages: Option<Pages>,
}

impl Drop for Owned {
    fn drop(&mut self) {
        let context = &self.device.0;
        let mut resources = context.resources.lock();
        if !resources.live.remove(&self.resource) {
            context.free_pages(self.pages.take());
            return;
        }
        // The emulator frees at once, so that it catches a use after free.
        if self.device.is_emulator() || resources.closed {
            let _ = context.backend.destroy(self.resource);
            if resources.take_release() {
                context.backend.release();
            }
            return;
        }
        if let Resource::Memory { bytes, .. } | Resource::Managed { bytes, .. } | Resource::Pinned { bytes, .. } =
            self.resource
        {
            resources.retired_bytes += bytes;
        }
        resources.retired.push((self.resource, self.pages.take()));
    }
}

impl Device {
    pub(crate) fn own(&self, resource: Resource) -> Owned {
        self.0.resources.lock().live.insert(resource);
        Owned { device: self.clone(), resource, pages: None }
    }

    pub(crate) fn own_until_closed(&self, module: u64) {
        self.0.resources.lock().live.insert(Resource::Module(module));
    }

    /// Destroys everything that was dropped, unless that would mean waiting for the device.
    pub fn collect(&self) -> Result<()> {
        let any = !self.0.resources.lock().retired.is_empty();
        if any && self.call(|backend| backend.is_done(Work::All))? { self.wait_and_collect() } else { Ok(()) }
    }

    pub(crate) fn wait_and_collect(&self) -> Result<()> {
        let retired = {
            let mut resources = self.0.resources.lock();
            resources.retired_bytes = 0;
            std::mem::take(&mut resources.retired)
        };
        if retired.is_empty() {
            return Ok(());
        }
        let waited = self.call(|backend| backend.wait(Work::All, &mut || false));
        let destroyed = retired.iter().map(|(resource, _)| self.call(|backend| backend.destroy(*resource)));
        destroyed.fold(waited, Result::and)
    }

    /// Collects if enough has been dropped to be worth it.
    pub(crate) fn trim(&self) -> Result<()> {
        let (count, bytes) = {
            let resources = self.0.resources.lock();
            (resources.retired.len(), resources.retired_bytes)
        };
        if count > RETIRED_COUNT || bytes > RETIRED_BYTES { self.collect() } else { Ok(()) }
    }
}

impl Context {
    /// A kernel that could not be stopped may write to pinned pages for as long as the process lives.
    fn free_pages(&self, pages: Option<Pages>) {
        if self.was_stuck() {
            std::mem::forget(pages);
        }
    }

    /// Host arrays point into managed memory, so that stays, and the context with it, until its last owner is dropped.
    pub(crate) fn destroy_all(&self) {
        let mut resources = self.resources.lock();
        let retired = std::mem::take(&mut resources.retired);
        let live: Vec<_> = resources.live.extract_if(|live| !matches!(live, Resource::Managed { .. })).collect();
        for resource in retired.iter().map(|entry| entry.0).chain(live) {
            let _ = self.backend.destroy(resource);
        }
        retired.into_iter().for_each(|(_, pages)| self.free_pages(pages));
        resources.closed = true;
        if resources.take_release() {
            self.backend.release();
        }
    }
}
