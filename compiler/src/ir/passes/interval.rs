//! The least and the greatest value of an integer, and what each operation does to them.

use crate::ir::{Binary, Cast, Ty, Unary};

/// Both ends belong to it. Integers are read as signed, but for I1, which is 0 or 1. The ends have room for results
/// that no type holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Interval {
    pub low: i128,
    pub high: i128,
}

impl Interval {
    pub const U32: Interval = Interval { low: 0, high: u32::MAX as i128 };

    pub fn new(low: impl Into<i128>, high: impl Into<i128>) -> Interval {
        Interval { low: low.into(), high: high.into() }
    }

    pub fn point(value: impl Into<i128> + Copy) -> Interval {
        Interval::new(value, value)
    }

    /// All the values of a type.
    pub fn of(ty: Ty) -> Interval {
        let greatest = i128::from(ty.mask() >> 1);
        if ty == Ty::I1 { Interval::new(0, 1) } else { Interval::new(-greatest - 1, greatest) }
    }

    pub fn constant(ty: Ty, bits: u64) -> Interval {
        if ty == Ty::I1 { Interval::point(bits) } else { Interval::point(ty.signed(bits)) }
    }

    pub fn only(self) -> Option<i128> {
        (self.low == self.high).then_some(self.low)
    }

    pub fn is_natural(self) -> bool {
        self.low >= 0
    }

    pub fn within(self, other: Interval) -> bool {
        other.low <= self.low && self.high <= other.high
    }

    pub fn fits(self, ty: Ty) -> bool {
        self.within(Interval::of(ty))
    }

    pub fn hull(self, other: Interval) -> Interval {
        Interval::new(self.low.min(other.low), self.high.max(other.high))
    }

    /// Code in which the two have nothing in common never runs, so any answer will do there.
    pub fn meet(self, other: Interval) -> Interval {
        let both = Interval::new(self.low.max(other.low), self.high.min(other.high));
        if both.low <= both.high { both } else { self }
    }

    pub fn shifted(self, by: i128) -> Interval {
        Interval::new(self.low + by, self.high + by)
    }

    /// Takes in `other`, in one of a few long strides, so that the analysis of a loop ends.
    pub fn widen(self, other: Interval, ty: Ty) -> Interval {
        let (all, word) = (Interval::of(ty), Interval::of(Ty::I32));
        let low = [self.low, self.low.min(0), self.low.min(word.low)].into_iter().find(|&low| low <= other.low);
        let high =
            [self.high, word.high, Interval::U32.high].into_iter().find(|&high| high >= other.high.max(self.high));
        Interval::new(low.unwrap_or(all.low), high.unwrap_or(all.high)).meet(all)
    }

    /// For a function that rises or falls with each argument.
    fn corners(self, other: Interval, f: impl Fn(i128, i128) -> i128) -> Interval {
        let ends = |a| Interval::point(f(a, other.low)).hull(Interval::point(f(a, other.high)));
        ends(self.low).hull(ends(self.high))
    }

    /// The least `2^n - 1` that is above it, with `-2^n` below it.
    fn spread(self) -> i128 {
        (self.high.max(!self.low).unsigned_abs() + 1).next_power_of_two() as i128 - 1
    }

    pub fn unary(self, op: Unary, ty: Ty) -> Interval {
        match op {
            Unary::Abs if self.low > Interval::of(ty).low => {
                Interval::new(self.low.max(-self.high).max(0), self.high.max(-self.low))
            }
            Unary::Popcount | Unary::LeadingZeros | Unary::TrailingZeros if ty != Ty::I1 => Interval::new(0, ty.bits()),
            _ => Interval::of(ty),
        }
    }

    /// The result as if nothing wrapped or saturated. `None` if nothing is known.
    pub fn binary(self, op: Binary, ty: Ty, b: Interval) -> Option<Interval> {
        use Binary::*;
        let (a, natural) = (self, self.is_natural() && b.is_natural());
        let is_count = b.within(Interval::new(0, ty.bits() - 1));
        let natural_one = [a, b].into_iter().filter(|each| each.is_natural()).map(|each| each.high).min();
        Some(match op {
            And if ty == Ty::I1 => Interval::new(a.low & b.low, a.high & b.high),
            Or if ty == Ty::I1 => Interval::new(a.low | b.low, a.high | b.high),
            Xor if a.only().and(b.only()).is_some() => Interval::point(a.low ^ b.low),
            _ if ty == Ty::I1 => return None,
            Add | Advance => Interval::new(a.low + b.low, a.high + b.high),
            Sub | SSubSaturating => Interval::new(a.low - b.high, a.high - b.low),
            USubSaturating if natural => Interval::new((a.low - b.high).max(0), (a.high - b.low).max(0)),
            Mul => a.corners(b, |a, b| a * b),
            FloorDiv if b.low > 0 => a.corners(b, i128::div_euclid),
            UDiv if natural && b.low > 0 => a.corners(b, i128::div_euclid),
            FloorDiv if b.is_natural() => a.hull(Interval::point(0)),
            FloorDiv => Interval::new(a.low.min(-a.high), a.high.max(-a.low)),
            UDiv if a.is_natural() => Interval::new(0, a.high),
            FloorMod | URem if natural => Interval::new(0, a.high.min(b.high - 1).max(0)),
            FloorMod => Interval::new((b.low + 1).min(0), (b.high - 1).max(0)),
            URem | UMin | And if natural_one.is_some() && !(natural && op == UMin) => Interval::new(0, natural_one?),
            Or | Xor if natural => Interval::new(0, a.hull(b).spread()),
            And | Or | Xor => Interval::new(!a.hull(b).spread(), a.hull(b).spread()),
            Shl if is_count => a.corners(b, |a, b| a << b),
            AShr | LShr if is_count && (op == AShr || a.is_natural()) => a.corners(b, |a, b| a >> b),
            AShr => a.hull(Interval::point(if a.is_natural() { 0 } else { -1 })).hull(Interval::point(0)),
            LShr if a.is_natural() => Interval::new(0, a.high),
            LShr if is_count && b.low > 0 => Interval::new(0, ty.mask() >> b.low),
            SMin => a.corners(b, i128::min),
            SMax => a.corners(b, i128::max),
            UMin if natural => a.corners(b, i128::min),
            UMax if natural => a.corners(b, i128::max),
            _ => return None,
        })
    }

    /// The result of a cast between integers, or `None` if it is the same number.
    pub fn changed_by(self, op: Cast, from: Ty, to: Ty) -> Option<Interval> {
        match op {
            Cast::ZeroExtend => (!self.is_natural()).then(|| Interval::new(0, from.mask())),
            Cast::SignExtend => (from == Ty::I1).then(|| Interval::new(-self.high, -self.low)),
            Cast::Truncate if self.fits(to) => None,
            _ => Some(Interval::of(to)),
        }
    }
}

#[cfg(test)]
mod tests {
    use itertools::{Itertools, iproduct};

    use super::*;
    use crate::ir::fold;

    #[test]
    fn an_interval_that_fits_its_type_holds_every_result() {
        use Binary::*;
        let ends = [-128, -127, -9, -1, 0, 1, 2, 7, 8, 126, 127];
        let intervals = ends.iter().combinations_with_replacement(2).map(|pair| Interval::new(*pair[0], *pair[1]));
        let intervals = intervals.collect_vec();
        let samples =
            |of: Interval| [of.low, of.high, (of.low + of.high) / 2, 0.clamp(of.low, of.high)].map(|x| x as u8);
        let operations = [
            Add,
            Sub,
            SSubSaturating,
            USubSaturating,
            Mul,
            FloorDiv,
            FloorMod,
            UDiv,
            URem,
            And,
            Or,
            Xor,
            Shl,
            LShr,
            AShr,
            SMin,
            SMax,
            UMin,
            UMax,
        ];
        for (op, &a, &b) in iproduct!(operations, &intervals, &intervals) {
            let Some(claimed) = a.binary(op, Ty::I8, b).filter(|result| result.fits(Ty::I8)) else { continue };
            for (x, y) in iproduct!(samples(a), samples(b)) {
                let result = Interval::constant(Ty::I8, fold::binary(op, Ty::I8, x.into(), y.into()).unwrap());
                assert!(result.within(claimed), "{op:?} of {x} in {a:?} and {y} in {b:?} is not in {claimed:?}");
            }
        }
    }
}
