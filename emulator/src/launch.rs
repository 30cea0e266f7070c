//! One launch of a kernel.

/// Takes the text of one `printf` call.
pub type Printer<'a> = &'a (dyn Fn(&[u8]) + Sync);

#[derive(Clone, Copy)]
pub struct Launch<'a> {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared_bytes: u32,
    /// Packed as [`crate::Kernel::parameters`] lays them out.
    pub parameters: &'a [u8],
    /// Gives the grid the workspace that a grid-wide sync needs.
    pub cooperative: bool,
    /// Asked every few milliseconds, on the launching thread only. True ends the launch.
    pub interrupt: Option<&'a dyn Fn() -> bool>,
    pub print: Option<Printer<'a>>,
    pub observe: Observe,
}

/// Observers see whole blocks: as many as hold the given number of threads. `u64::MAX` means all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Observe {
    #[default]
    Nothing,
    /// Watches the first blocks for hazards.
    Hazards { threads: u64 },
    /// Counts instructions and memory traffic in blocks spread over the grid. The others run too.
    Counts { threads: u64 },
}

impl<'a> Launch<'a> {
    pub fn new(grid: [u32; 3], block: [u32; 3], parameters: &'a [u8]) -> Self {
        let (interrupt, print, observe) = (None, None, Observe::Nothing);
        Self { grid, block, dynamic_shared_bytes: 0, parameters, cooperative: false, interrupt, print, observe }
    }
}
