//! PTX snippets and what they must do. Each runs with and without AVX2, and under each observer.

mod arithmetic;
mod calls;
mod check;
mod collectives;
mod counts;
mod faults;
mod generated;
mod hazards;
mod loading;
mod matrices;
mod memory;
mod progress;
