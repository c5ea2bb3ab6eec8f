//! Many exact sums side by side, which take their terms four at a time with vector instructions.
//!
//! As in an [`ExactSum`], two floats hold each total for as long as they can hold it exactly. Terms that they cannot take
//! go to a whole `ExactSum` for each lane.

use wide::f64x4;

use super::exact_sum::{ExactSum, two_sum};

pub const LANES: usize = 4;
/// The most memory that one sum takes, once it has become as wide as it can.
pub const BYTES_PER_SUM: usize = 600;

/// Groups of [`LANES`] sums.
pub struct ExactLanes {
    groups: Vec<Group>,
}

#[derive(Default)]
struct Group {
    high: f64x4,
    low: f64x4,
    rest: Option<Box<Rest>>,
}

#[derive(Default)]
struct Rest {
    sums: [ExactSum; LANES],
    has_overflowed: bool,
}

impl ExactLanes {
    pub fn new(groups: usize) -> ExactLanes {
        ExactLanes { groups: (0..groups).map(|_| Group::default()).collect() }
    }

    /// Adds a term to each sum of a `group`. One that is not finite counts as an overflow.
    #[inline(always)]
    pub fn add(&mut self, group: usize, terms: f64x4) {
        let group = &mut self.groups[group];
        let (high, carry) = two_sum(group.high, terms);
        let (low, lost) = two_sum(group.low, carry);
        if lost.simd_eq(f64x4::ZERO).all() {
            group.high = high;
            group.low = low;
        } else {
            group.add_to_rest(terms);
        }
    }

    /// Empties a group, and returns its sums, unless a term was not finite.
    #[inline]
    pub fn take(&mut self, group: usize) -> Option<[ExactSum; LANES]> {
        let Group { high, low, rest } = std::mem::take(&mut self.groups[group]);
        let Rest { mut sums, has_overflowed } = rest.map(|rest| *rest).unwrap_or_default();
        for (sum, parts) in sums.iter_mut().zip(high.to_array().into_iter().zip(low.to_array())) {
            sum.extend([parts.0, parts.1]);
        }
        (!has_overflowed).then_some(sums)
    }

    /// Empties a group, and returns its sums as [`ExactSum::rounded`] does.
    #[inline]
    pub fn take_rounded(&mut self, group: usize) -> Option<[f64; LANES]> {
        if self.groups[group].rest.is_some() {
            let [a, b, c, d] = self.take(group)?.map(|sum| sum.rounded());
            return Some([a?, b?, c?, d?]);
        }
        let Group { high, low, .. } = std::mem::take(&mut self.groups[group]);
        let totals = (high + low + f64x4::ZERO).to_array();
        totals.iter().all(|total| total.is_finite()).then_some(totals)
    }
}

impl Group {
    #[cold]
    fn add_to_rest(&mut self, terms: f64x4) {
        let rest = self.rest.get_or_insert_default();
        for (sum, term) in rest.sums.iter_mut().zip(terms.to_array()) {
            if term.is_finite() {
                sum.add(term);
            } else {
                rest.has_overflowed = true;
            }
        }
    }
}
