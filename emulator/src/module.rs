//! Loaded modules and their kernels.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use crate::error::{LaunchError, LoadError};
use crate::launch::Launch;
use crate::limits;
use crate::link::{self, Code, within};
use crate::memory::Memory;
use crate::ops::InstructionSet;
use crate::plan::{self, Layout, Program, Variant};
use crate::report::Report;
use crate::{run, syntax};

/// Its variables are freed when the last clone, and the last of its kernels, is dropped.
#[derive(Clone)]
pub struct Module(Arc<Loaded>);

struct Loaded {
    code: Code,
    entries: Vec<Entry>,
    variables: FxHashMap<String, Global>,
}

struct Entry {
    name: String,
    parameters: Vec<Parameter>,
    parameter_bytes: usize,
    max_threads: Option<u32>,
    required_block: Option<[u32; 3]>,
    layout: Layout,
    /// One for each variant, planned when first needed.
    programs: [OnceLock<Program>; 3],
}

#[derive(Clone)]
pub struct Kernel {
    module: Module,
    index: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub name: String,
    pub offset: u32,
    pub bytes: u32,
    /// Its PTX type, or that of its elements: `u64`, `f32`, `b8`.
    pub element: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Resources {
    /// Static shared memory.
    pub shared_bytes: u32,
    pub local_bytes: u32,
    pub constant_bytes: u32,
    /// An estimate: only `ptxas` knows what a GPU needs.
    pub registers: u32,
    pub max_threads_per_block: u32,
}

/// A `.global` or `.const` variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Global {
    pub address: u64,
    pub bytes: usize,
}

impl Module {
    /// Links PTX texts into one module, whose variables live in `memory`.
    pub fn load(memory: &Memory, texts: &[&str]) -> Result<Self, LoadError> {
        Self::load_for(memory, texts, InstructionSet::Best)
    }

    /// The same, for a choice of host instructions. Results do not depend on it.
    pub fn load_for(memory: &Memory, texts: &[&str], instruction_set: InstructionSet) -> Result<Self, LoadError> {
        within(|| "the PTX".into(), texts.iter().map(|text| text.len() as u64).sum(), limits::PTX_BYTES as u32)?;
        let texts =
            texts.iter().enumerate().map(|(index, text)| syntax::parse(text, index)).collect::<Result<Vec<_>, _>>()?;
        let link::Linked { code, kernels, variables } = link::link(memory, &texts, instruction_set)?;
        let entries = kernels.into_iter().map(|(id, source)| {
            let (layout, name) = (Layout::of(&code, id), source.name);
            within(
                || format!("the static shared memory of `{name}`"),
                layout.shared_bytes,
                limits::STATIC_SHARED_BYTES,
            )?;
            within(|| format!("the local memory of `{name}`"), layout.local_bytes, limits::LOCAL_BYTES)?;
            let (parameters, parameter_bytes) = link::lay_out_parameters(source);
            Ok(Entry {
                name: name.into(),
                parameters,
                parameter_bytes: parameter_bytes as usize,
                max_threads: source.max_threads,
                required_block: source.required_block,
                layout,
                programs: Default::default(),
            })
        });
        let entries = entries.collect::<Result<_, LoadError>>()?;
        Ok(Self(Arc::new(Loaded { code, entries, variables })))
    }

    pub fn kernel(&self, name: &str) -> Option<Kernel> {
        let index = self.0.entries.iter().position(|entry| entry.name == name)?;
        Some(Kernel { module: self.clone(), index })
    }

    pub fn kernels(&self) -> Vec<Kernel> {
        (0..self.0.entries.len()).map(|index| Kernel { module: self.clone(), index }).collect()
    }

    pub fn global(&self, name: &str) -> Option<Global> {
        self.0.variables.get(name).copied()
    }
}

impl Kernel {
    fn entry(&self) -> &Entry {
        &self.module.0.entries[self.index]
    }

    pub(crate) fn code(&self) -> &Code {
        &self.module.0.code
    }

    pub(crate) fn layout(&self) -> &Layout {
        &self.entry().layout
    }

    pub(crate) fn program(&self, variant: Variant) -> &Program {
        self.entry().programs[variant as usize].get_or_init(|| plan::plan(self.code(), self.layout(), variant))
    }

    pub fn name(&self) -> &str {
        &self.entry().name
    }

    pub fn parameters(&self) -> &[Parameter] {
        &self.entry().parameters
    }

    /// Up to the end of the last parameter.
    pub fn parameter_bytes(&self) -> usize {
        self.entry().parameter_bytes
    }

    pub(crate) fn required_block(&self) -> Option<[u32; 3]> {
        self.entry().required_block
    }

    pub(crate) fn max_threads_per_block(&self) -> u32 {
        self.entry().max_threads.unwrap_or(u32::MAX).min(limits::THREADS_PER_BLOCK)
    }

    pub fn resources(&self) -> Resources {
        Resources {
            shared_bytes: self.layout().shared_bytes as u32,
            local_bytes: self.layout().local_bytes as u32,
            constant_bytes: self.code().constants.bytes as u32,
            registers: (self.program(Variant::Plain).pressure + 8).min(255),
            max_threads_per_block: self.max_threads_per_block(),
        }
    }

    /// How many blocks are resident at once. Registers set no limit here.
    pub fn blocks_per_multiprocessor(&self, block_threads: u32, dynamic_shared_bytes: u32) -> u32 {
        // Each block also takes 1 KiB for the driver, and shared memory is handed out in units of 128 bytes.
        let shared = (self.layout().shared_bytes + u64::from(dynamic_shared_bytes) + 1024).next_multiple_of(128);
        if !(1..=self.max_threads_per_block()).contains(&block_threads) {
            return 0;
        }
        let by_threads = limits::THREADS_PER_MULTIPROCESSOR / block_threads.next_multiple_of(limits::WARP_SIZE);
        let by_shared = (u64::from(limits::SHARED_BYTES_PER_MULTIPROCESSOR) / shared) as u32;
        by_threads.min(by_shared).min(limits::BLOCKS_PER_MULTIPROCESSOR)
    }

    pub(crate) fn resident_blocks(&self, launch: &Launch<'_>) -> u32 {
        limits::MULTIPROCESSORS
            * self.blocks_per_multiprocessor(launch.block.iter().product(), launch.dynamic_shared_bytes)
    }

    /// Says whether [`Self::launch`] would refuse to start.
    pub fn check(&self, launch: &Launch<'_>) -> Result<(), LaunchError> {
        launch.check(self)
    }

    /// Runs the kernel to its end. After an error, memory holds whatever had been written, and all else still works.
    pub fn launch(&self, launch: &Launch<'_>) -> Result<Report, LaunchError> {
        launch.check(self)?;
        run::run(self, launch)
    }
}
