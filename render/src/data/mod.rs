//! Views of arrays.

mod array;
mod charts;
mod difference;
mod hits;
mod show;
mod statistics;

pub(crate) use array::shape_text;
pub use array::{Array, Element};
pub use difference::difference;
pub use hits::Hits;
pub use show::{Form, Resident, ShowError, resident, show};
