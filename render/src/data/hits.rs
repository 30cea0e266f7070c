//! The picture of which elements of an array a hazard hit.

use super::charts::{DETAIL, figure, map};
use super::statistics::FEW;
use crate::plot::{Figure, Grid, Marks};

#[derive(Clone, Debug)]
pub struct Hits {
    pub array: String,
    pub shape: Vec<usize>,
    /// Positions in C order.
    pub elements: Vec<usize>,
    /// Whether there were more than could be recorded.
    pub is_partial: bool,
}

impl Hits {
    /// The last axis runs across, and all the others down. It takes no longer for a huge array.
    pub(crate) fn figure(&self) -> Figure {
        let columns = self.shape.last().map_or(1, |&extent| extent.max(1));
        let rows = (self.shape.iter().product::<usize>() / columns).max(1);
        let shape = (rows.min(DETAIL.0), columns.min(DETAIL.1));
        let mut hit = vec![false; shape.0 * shape.1];
        for at in self.elements.iter().filter(|&&at| at < rows * columns) {
            hit[at / columns * shape.0 / rows * shape.1 + at % columns * shape.1 / columns] = true;
        }
        let grid = Grid::reduce(shape, DETAIL, |row, column| f64::from(hit[row * shape.1 + column]));
        let circled = self.elements.iter().copied().filter(|_| self.elements.len() <= FEW);
        figure(vec![map((rows, columns), Marks::Hits(grid), circled)], 1)
    }
}
