//! Loaded PTX, and the kernels in it.

use std::sync::Arc;

use crate::backend::{Function, Resource};
use crate::resources::Owned;
use crate::{Device, Interrupt, Launch, Report, Result};

#[derive(Debug, Clone, Default)]
pub struct LoadOptions {
    pub max_registers: Option<u32>,
}

/// Unloaded when its last clone and its last kernel are dropped.
#[derive(Clone)]
pub struct Module {
    owned: Arc<Owned>,
    handle: u64,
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
    /// Gives each thread at least this much stack, which a GPU cannot work out for a recursive kernel. It takes that
    /// for every thread that can be resident at once.
    pub fn reserve_stack(&self, bytes_per_thread: usize) -> Result<()> {
        self.call(|backend| backend.reserve_stack(bytes_per_thread))
    }

    /// Compiles the texts and links them into one module. On a GPU this may wait for running kernels.
    pub fn load(&self, ptx: &[&str], options: &LoadOptions) -> Result<Module> {
        self.trim()?;
        let handle = self.call(|backend| backend.load(ptx, options))?;
        Ok(Module { owned: Arc::new(self.own(Resource::Module(handle))), handle })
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

    /// A GPU queues the kernel. The emulator runs it to its end, or until `interrupt` says to stop.
    pub fn launch(&self, launch: &Launch<'_>, interrupt: Interrupt<'_>) -> Result<Report> {
        let device = self.module.device();
        let stream = device.raw_stream(launch.stream)?;
        launch.check(device.properties(), &self.attributes)?;
        if launch.cooperative {
            let resident = self.blocks_per_multiprocessor(launch.block.iter().product(), launch.shared_bytes)?;
            launch.check_resident(resident * device.properties().multiprocessors)?;
        }
        device.call(|_| self.function.launch(launch, stream, interrupt))
    }
}
