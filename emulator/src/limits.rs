//! What the emulated device offers: compute capability 9.0, with the limits of an H100.

pub const COMPUTE_CAPABILITY: (u32, u32) = (9, 0);
/// The newest PTX ISA version that loads.
pub const PTX_VERSION: (u32, u32) = (9, 4);
pub const WARP_SIZE: u32 = 32;
pub const THREADS_PER_BLOCK: u32 = 1024;
pub const BLOCK: [u32; 3] = [1024, 1024, 64];
pub const GRID: [u32; 3] = [i32::MAX as u32, 65_535, 65_535];
pub const MULTIPROCESSORS: u32 = 132;
pub const THREADS_PER_MULTIPROCESSOR: u32 = 2048;
pub const BLOCKS_PER_MULTIPROCESSOR: u32 = 32;
pub const SHARED_BYTES_PER_MULTIPROCESSOR: u32 = 228 << 10;
/// Shared memory that a kernel may declare.
pub const STATIC_SHARED_BYTES: u32 = 48 << 10;
/// Static and dynamic shared memory together. A driver asks for an opt-in beyond [`STATIC_SHARED_BYTES`].
pub const SHARED_BYTES: u32 = 227 << 10;
pub const CONSTANT_BYTES: u32 = 64 << 10;
/// Local memory of one thread, with the frames of its calls.
pub const LOCAL_BYTES: u32 = 512 << 10;
pub const PARAMETER_BYTES: u32 = 32_764;
pub const CALL_DEPTH: u32 = 4096;
/// All the PTX of one module.
pub const PTX_BYTES: usize = 64 << 20;
/// What one launch may print. The rest is dropped, and counted in [`crate::Report::dropped_prints`].
pub const PRINTED_BYTES: usize = 8 << 20;
/// What the watcher may remember of global memory. Past it, it gives up the allocation at hand.
pub const WATCHER_BYTES: usize = 2 << 30;
/// What kernels may hold from `malloc`, which gives a null pointer past it.
pub const HEAP_BYTES: usize = 8 << 20;
