//! Views of arrays.

mod array;
mod charts;
mod difference;
mod show;
mod statistics;

pub use array::{Array, Element};
pub use difference::difference;
pub use show::{Form, Resident, ShowError, resident, show};
