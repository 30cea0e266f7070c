//! Reduction to the size of a picture that loses neither a lone spike nor a lone NaN.

/// What is known of the elements that share a pixel.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bucket {
    /// Of the finite elements.
    pub low: f64,
    pub high: f64,
    pub mean: f64,
    variance: f64,
    pub finite: u64,
    pub has_nan: bool,
    pub has_infinity: bool,
}

impl Bucket {
    const EMPTY: Bucket = Bucket {
        low: f64::INFINITY,
        high: f64::NEG_INFINITY,
        mean: 0.0,
        variance: 0.0,
        finite: 0,
        has_nan: false,
        has_infinity: false,
    };

    fn of(value: f64) -> Bucket {
        if value.is_finite() {
            Bucket { low: value, high: value, mean: value, finite: 1, ..Bucket::EMPTY }
        } else {
            Bucket { has_nan: value.is_nan(), has_infinity: value.is_infinite(), ..Bucket::EMPTY }
        }
    }

    fn merge(&mut self, other: &Bucket) {
        self.finite += other.finite;
        // A weighted mean cannot overflow, as a sum can.
        let weight = other.finite as f64 / self.finite.max(1) as f64;
        let gap = other.mean - self.mean;
        self.variance = self.variance * (1.0 - weight) + other.variance * weight + weight * (1.0 - weight) * gap * gap;
        self.mean = self.mean * (1.0 - weight) + other.mean * weight;
        self.low = self.low.min(other.low);
        self.high = self.high.max(other.high);
        self.has_nan |= other.has_nan;
        self.has_infinity |= other.has_infinity;
    }

    /// The mean, unless one element stands out from the rest: then that element.
    pub fn value(&self, usual: f64) -> f64 {
        // Two alone cannot say which is the odd one, so then it is the one further from the usual.
        let centre = if self.finite > 2 { self.mean } else { usual };
        let outlier = if self.high - centre >= centre - self.low { self.high } else { self.low };
        // A lone spike among n elements lies √(n - 1) deviations from their mean. Slopes and noise stay within about 4.
        let ordinary = (0.75 * (self.finite as f64 - 1.0).sqrt()).min(4.5) * self.variance.sqrt();
        if ordinary.is_finite() && (outlier - self.mean).abs() < ordinary { self.mean } else { outlier }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Grid {
    pub rows: usize,
    pub columns: usize,
    pub buckets: Vec<Bucket>,
}

impl Grid {
    /// Reduces a matrix of `shape`, rows then columns, to at most `limit`.
    pub fn reduce(shape: (usize, usize), limit: (usize, usize), element: impl Fn(usize, usize) -> f64) -> Grid {
        Grid::gather(shape, limit, |row, column| Bucket::of(element(row, column)))
    }

    pub fn coarsen(&self, limit: (usize, usize)) -> Grid {
        Grid::gather((self.rows, self.columns), limit, |row, column| self.buckets[row * self.columns + column])
    }

    fn gather(shape: (usize, usize), limit: (usize, usize), part: impl Fn(usize, usize) -> Bucket) -> Grid {
        let (rows, columns) = (shape.0.min(limit.0.max(1)), shape.1.min(limit.1.max(1)));
        let mut buckets = vec![Bucket::EMPTY; rows * columns];
        for row in 0..shape.0 {
            let start = row * rows / shape.0 * columns;
            for (at, bucket) in buckets[start..start + columns].iter_mut().enumerate() {
                let (first, end) = ((at * shape.1).div_ceil(columns), ((at + 1) * shape.1).div_ceil(columns));
                (first..end).for_each(|column| bucket.merge(&part(row, column)));
            }
        }
        Grid { rows, columns, buckets }
    }

    pub fn mean(&self) -> f64 {
        let mut all = Bucket::EMPTY;
        self.buckets.iter().for_each(|bucket| all.merge(bucket));
        all.mean
    }
}
