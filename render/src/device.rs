//! `%device`: what kernels run on, and why.

use crate::document::{Block, Document};
use crate::number;
use crate::text::{Line, Style};

#[derive(Clone, Debug)]
pub struct DeviceFacts {
    pub name: String,
    pub is_emulator: bool,
    pub compute_capability: (u32, u32),
    pub multiprocessors: u32,
    pub total_bytes: u64,
    pub max_threads_per_block: u32,
    pub max_block: [u32; 3],
    pub max_grid: [u32; 3],
    pub shared_bytes_per_block: u64,
    /// What a kernel may have if it asks.
    pub shared_bytes_per_block_optin: u64,
    pub constant_bytes: u64,
    /// A clause on why this device was taken.
    pub reason: String,
    /// A clause on the driver that was found.
    pub driver: String,
}

pub fn device(facts: &DeviceFacts) -> Document {
    let extents = |[x, y, z]: [u32; 3]| [x, y, z].map(|extent| number::grouped(extent.into())).join(" × ");
    let (major, minor) = facts.compute_capability;
    let kind = if facts.is_emulator { "runs a GPU's PTX on the CPU" } else { "GPU" };
    let threads = number::grouped(facts.max_threads_per_block.into());
    let shared = [facts.shared_bytes_per_block, facts.shared_bytes_per_block_optin].map(number::bytes);
    let rows = [
        ("compute capability", format!("{major}.{minor}")),
        ("multiprocessors", facts.multiprocessors.to_string()),
        ("memory", number::bytes(facts.total_bytes)),
        ("shared memory", format!("{} a block, or {} if dynamic", shared[0], shared[1])),
        ("constant memory", number::bytes(facts.constant_bytes)),
        ("largest block", format!("{threads} threads, within {}", extents(facts.max_block))),
        ("largest grid", extents(facts.max_grid)),
    ];
    let driver = (!facts.is_emulator).then(|| ("driver", facts.driver.clone()));
    Document::from_iter([
        Block::Heading(Line::new(Style::Strong, &facts.name), kind.into()),
        Block::remark(format!("Taken because {}.", facts.reason)),
        Block::Facts(rows.into_iter().chain(driver).map(|(name, value)| (name, value.into())).collect()),
    ])
}
