//! Loaded PTX, and the kernels in it.

use std::sync::Arc;

use crate::backend::{Function, Resource};
use crate::resources::Owned;
use crate::{Device, Interrupt, Launch, Report, Result, emulator, ptx};

/// What a frame holds besides its local arrays and saved registers: the return address, and padding.
const FRAME_OVERHEAD: usize = 32;
/// Stacks take at most this fraction of the device's memory.
const STACK_SHARE: usize = 4;

#[derive(Debug, Clone, Default)]
pub struct LoadOptions {
    pub max_registers: Option<u32>,
}

/// Unloaded when its last clone and its last kernel are dropped.
#[derive(Clone)]
pub struct Module {
    owned: Arc<Owned>,
    handle: u64,
    /// The most local memory that one of its device functions declares.
    largest_locals: usize,
}

#[derive(Clone)]
pub struct Kernel {
    module: Module,
    function: Arc<dyn Function>,
    attributes: KernelAttributes,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct KernelAttributes {
    /// For each thread.
    pub registers: u32,
    /// Static shared memory, for each block.
    pub shared_bytes: u32,
    pub constant_bytes: u32,
    /// For each thread.
    pub local_bytes: u32,
    pub max_threads_per_block: u32,
}

impl Device {
    /// Compiles the texts and links them into one module. On a GPU this may wait for running kernels.
    pub fn load(&self, ptx: &[&str], options: &LoadOptions) -> Result<Module> {
        self.trim()?;
        let handle = self.call(|backend| backend.load(ptx, options))?;
        let largest_locals = ptx.iter().map(|text| ptx::largest_locals(text)).max().unwrap_or(0);
        Ok(Module { owned: Arc::new(self.own(Resource::Module(handle))), handle, largest_locals })
    }
}

impl Module {
    pub fn device(&self) -> &Device {
        &self.owned.device
    }

    /// The address and the size of a `.global` or `.const` variable.
    pub fn global(&self, name: &str) -> Result<(u64, usize)> {
        self.device().call(|backend| backend.global(self.handle, name))
    }

    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let function = self.device().call(|backend| backend.function(self.handle, name))?;
        Ok(Kernel { module: self.clone(), attributes: function.attributes(), function: function.into() })
    }
}

impl Kernel {
    pub fn module(&self) -> &Module {
        &self.module
    }

    pub fn attributes(&self) -> KernelAttributes {
        self.attributes
    }

    /// How many blocks of this size one multiprocessor holds at once.
    pub fn blocks_per_multiprocessor(&self, threads: u32, dynamic_shared_bytes: u32) -> Result<u32> {
        self.module.device().call(|_| self.function.blocks_per_multiprocessor(threads, dynamic_shared_bytes))
    }

    /// Makes room for calls nested this deep, which a GPU cannot work out for a recursive kernel. It takes that room
    /// for every thread that can be resident, so where memory is short this takes what there is.
    pub fn reserve_calls(&self, depth: u32) -> Result<()> {
        let device = self.module.device();
        let properties = device.properties();
        // A function may save every register that the kernel has. The deepest may call one more.
        let frame = self.module.largest_locals + 4 * self.attributes.registers as usize + FRAME_OVERHEAD;
        let wanted = self.attributes.local_bytes as usize + (depth as usize + 1) * frame;
        let resident = (properties.multiprocessors * properties.threads_per_multiprocessor).max(1) as usize;
        let affordable = properties.total_bytes / STACK_SHARE / resident;
        let mut bytes = wanted.min(affordable).min(emulator::limits::LOCAL_BYTES as usize);
        while bytes > 0 && !device.call(|backend| backend.reserve_stack(bytes))? {
            bytes /= 2;
        }
        Ok(())
    }

    /// A GPU queues the kernel. The emulator runs it to its end, or until `interrupt` says to stop.
    pub fn launch(&self, launch: &Launch<'_>, interrupt: Interrupt<'_>) -> Result<Report> {
        let device = self.module.device();
        let stream = device.raw_stream(launch.stream)?;
        launch.check(device.properties(), &self.attributes)?;
        if launch.cooperative {
            let resident = self.blocks_per_multiprocessor(launch.block.iter().product(), launch.shared_bytes)?;
            launch.check_resident(resident * device.properties().multiprocessors)?;
        }
        device.call(|backend| {
            backend.make_room(stream, interrupt)?;
            self.function.launch(launch, stream, interrupt)
        })
    }
}
