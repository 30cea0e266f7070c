//! `%llvm`: the optimised IR.

use super::listing::{Build, heading};
use super::typing::Function;
use crate::document::{Block, Document};
use crate::syntax::assembly;

pub fn llvm(functions: &[Function], ir: &str, build: Build) -> Document {
    let listing = Block::code(ir.trim().lines().map(assembly::llvm));
    heading(functions, "optimised LLVM IR", build).into_iter().chain([listing]).collect()
}
