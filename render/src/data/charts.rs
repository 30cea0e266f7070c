//! Chooses and fills the charts for an array.

use std::f64::consts::PI;

use itertools::Itertools;

use super::array::{Scalar, index_text};
use super::statistics::{FEW, Statistics};
use crate::plot::{Chart, ColourMap, Figure, Grid, Marks, Scale, Series};

/// The rows and columns of the largest picture.
pub(super) const DETAIL: (usize, usize) = (400, 640);
pub(super) const MAX_LINES: usize = 6;
const MAX_SLICES: usize = 8;
/// How many standard deviations from the mean an extreme must be to be circled.
const SPIKE: f64 = 20.0;

/// An array's elements, or something computed from them.
#[derive(Clone, Copy)]
pub(super) struct Field<'a> {
    pub shape: &'a [usize],
    pub element: &'a dyn Fn(usize) -> Scalar,
}

impl Field<'_> {
    pub fn size(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn value(&self, at: usize) -> f64 {
        (self.element)(at).value()
    }

    /// The extents of the last two axes.
    fn plane(&self) -> (usize, usize) {
        match *self.shape {
            [.., rows, columns] => (rows, columns),
            _ => (1, self.size()),
        }
    }
}

pub(super) fn figure(charts: Vec<Chart>, across: usize) -> Figure {
    Figure { across: across.min(charts.len()), charts, small: false }
}

/// `value` takes the number of a series and a position along it.
pub(super) fn lines(names: &[String], length: usize, value: impl Fn(usize, usize) -> f64) -> Chart {
    let series = names.iter().enumerate().map(|(number, name)| Series {
        name: name.clone(),
        values: Grid::reduce((1, length), DETAIL, |_, at| value(number, at)),
    });
    let series = series.collect_vec();
    let buckets = series.iter().flat_map(|series| &series.values.buckets);
    let (low, high) =
        buckets.fold((f64::NAN, f64::NAN), |(low, high), bucket| (bucket.low.min(low), bucket.high.max(high)));
    let y = Scale::covering(low, high).padded();
    Chart { title: String::new(), x: Scale::indices(length), y, marks: Marks::Lines(series), rings: Vec::new() }
}

/// `circled` holds positions in C order.
pub(super) fn map((rows, columns): (usize, usize), marks: Marks, circled: impl Iterator<Item = usize>) -> Chart {
    // In a small array each element is large enough to see.
    let rings = circled.filter(|_| rows.max(columns) > 48).map(|at| ((at % columns) as f64, (at / columns) as f64));
    let (x, y) = (Scale::indices(columns), Scale::indices(rows).flipped());
    Chart { title: String::new(), x, y, marks, rings: rings.collect() }
}

/// Axes with nothing in them.
pub(super) fn blank() -> Figure {
    let chart = Chart { title: "no elements".into(), ..lines(&[], 1, |_, _| 0.0) };
    Figure { small: true, ..figure(vec![chart], 1) }
}

/// The colours of a heat map, and the elements to circle in it.
pub(super) struct Look {
    pub scale: Scale,
    pub colours: ColourMap,
    pub circled: Vec<usize>,
}

impl Look {
    pub fn of(statistics: &Statistics) -> Look {
        let few = [&statistics.nans, &statistics.infinities].into_iter().filter(|odd| odd.count <= FEW);
        let is_spike = |value: f64| (value - statistics.mean).abs() > SPIKE * statistics.deviation;
        let spikes = statistics.extremes.iter().flatten().filter(|(value, _)| is_spike(value.value()));
        let circled = few.flat_map(|odd| odd.places.clone()).chain(spikes.map(|&(_, at)| at)).collect();
        Look { scale: statistics.scale(), colours: ColourMap::Sequential, circled }
    }
}

/// One plane of the last two axes.
pub(super) fn heat(field: &Field, plane: usize, look: &Look) -> Chart {
    let (rows, columns) = field.plane();
    let start = plane * rows * columns;
    let grid = Grid::reduce((rows, columns), DETAIL, |row, column| field.value(start + row * columns + column));
    let inside = look.circled.iter().filter(|&&at| at / (rows * columns) == plane).map(|at| at - start);
    map((rows, columns), Marks::Heat { grid, scale: look.scale, colours: look.colours }, inside)
}

pub(super) fn magnitude_and_phase(field: &Field, statistics: &Statistics) -> Figure {
    let angle = |at| {
        let (real, imaginary) = (field.element)(at).parts();
        Scalar::Real(imaginary.atan2(real))
    };
    let angles = Look { scale: Scale::covering(-PI, PI), colours: ColourMap::Cyclic, circled: Vec::new() };
    let magnitude = Chart { title: "magnitude".into(), ..heat(field, 0, &Look::of(statistics)) };
    let phase = Chart { title: "phase".into(), ..heat(&Field { element: &angle, ..*field }, 0, &angles) };
    figure(vec![magnitude, phase], 2)
}

/// Evenly spaced planes, and always those with the extremes and the first NaN and infinity.
pub(super) fn slices(field: &Field, statistics: &Statistics, look: &Look, small: bool) -> Figure {
    let (rows, columns) = field.plane();
    let count = field.size() / (rows * columns);
    let most = if small { MAX_SLICES / 2 } else { MAX_SLICES }.min(count);
    let odd = [&statistics.nans, &statistics.infinities].map(|odd| odd.places.first().copied());
    let extremes = statistics.extremes.iter().flatten().rev().map(|&(_, at)| at);
    let notable = odd.into_iter().flatten().chain(extremes).map(|at| at / (rows * columns)).unique().collect_vec();
    let mut planes = (0..most).map(|at| at * (count - 1) / (most - 1).max(1)).collect_vec();
    for &wanted in &notable {
        if !planes.contains(&wanted) {
            let free = planes.iter_mut().filter(|plane| !notable.contains(plane));
            free.min_by_key(|plane| plane.abs_diff(wanted)).into_iter().for_each(|nearest| *nearest = wanted);
        }
    }
    let leading = &field.shape[..field.shape.len() - 2];
    let chart = |plane| Chart { title: index_text(leading, plane), ..heat(field, plane, look) };
    figure(planes.into_iter().sorted().map(chart).collect(), if (5..=6).contains(&most) { 3 } else { 4 })
}

/// The last axis holds the channels. Values run from 0 to 1, or to 255, unless some lie outside both.
pub(super) fn image(field: &Field, statistics: &Statistics) -> (Chart, Scale) {
    let (rows, columns, depth) = (field.shape[0], field.shape[1], field.shape[2]);
    let whole = matches!((field.element)(0), Scalar::Whole(_));
    let scale = match statistics.range() {
        (low, high) if low >= 0.0 && high <= 1.0 => Scale::covering(0.0, 1.0),
        (low, high) if low >= 0.0 && high <= 255.0 && whole => Scale::covering(0.0, 255.0),
        (low, high) => Scale::covering(low.min(0.0), high),
    };
    let channel =
        |at| Grid::reduce((rows, columns), DETAIL, |row, column| field.value((row * columns + column) * depth + at));
    let marks = Marks::Image { channels: (0..depth).map(channel).collect(), scale };
    (map((rows, columns), marks, Look::of(statistics).circled.into_iter().map(|at| at / depth)), scale)
}

/// Integers get bins of a whole width, since any other would give a comb.
pub(super) fn histogram(field: &Field, statistics: &Statistics) -> Chart {
    let (x, bins) = match statistics.extremes {
        Some([(Scalar::Whole(low), _), (Scalar::Whole(high), _)]) => {
            let values = (high - low + 1) as u128;
            let width = values.div_ceil(if values <= 128 { 128 } else { 64 });
            let (start, bins) = (low as f64 - 0.5, values.div_ceil(width));
            (Scale::covering(start, start + (bins * width) as f64).whole(true), bins as usize)
        }
        _ => (statistics.scale(), (2 * field.size().isqrt()).clamp(9, 63)),
    };
    let mut counts = vec![0u64; bins];
    for value in (0..field.size()).map(|at| field.value(at)).filter(|value| value.is_finite()) {
        counts[((x.fraction(value) * bins as f64) as usize).min(bins - 1)] += 1;
    }
    let tallest = counts.iter().copied().max().unwrap_or(0).max(1);
    let y = Scale::covering(0.0, tallest as f64 * 1.04).whole(true);
    Chart { title: String::new(), x, y, marks: Marks::Bars(counts), rings: Vec::new() }
}
