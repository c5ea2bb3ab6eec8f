//! A sum of floats that is rounded once, so that it does not depend on their order.
//!
//! Two floats hold the running total for as long as they can hold it exactly, which is nearly always. A term that
//! would make them inexact or overflow goes to a fixed-point accumulator that spans all of f64.

use std::ops::{Add, Sub};

use wide::f64x2;

use super::codec::{Decoder, put_array};
use super::error::Result;

#[derive(Clone, Debug, Default)]
pub struct ExactSum {
    /// The exact total is `high + low + wide`.
    high: f64,
    low: f64,
    wide: Option<Box<FixedPoint>>,
}

/// Knuth's error-free addition. It returns the rounded sum and what the rounding lost, which is NaN after an overflow.
#[inline]
pub(super) fn two_sum<T: Copy + Add<Output = T> + Sub<Output = T>>(a: T, b: T) -> (T, T) {
    let sum = a + b;
    let b_part = sum - a;
    (sum, (a - (sum - b_part)) + (b - b_part))
}

impl ExactSum {
    /// Adds a finite term.
    #[inline]
    pub fn add(&mut self, term: f64) {
        self.extend([term]);
    }

    /// Adds finite terms.
    #[inline]
    pub fn extend(&mut self, terms: impl IntoIterator<Item = f64>) {
        let mut high = self.high;
        let mut low = self.low;
        for term in terms {
            let (next_high, carry) = two_sum(high, term);
            let (next_low, lost) = two_sum(low, carry);
            if lost == 0.0 {
                high = next_high;
                low = next_low;
            } else {
                self.add_wide(term);
            }
        }
        self.high = high;
        self.low = low;
    }

    /// Adds those of `terms` that are not NaN, and returns how many those are.
    ///
    /// This is the hot path of scoring, where a NaN is a missing weight. It keeps two sums side by side in one vector.
    /// The CPU cannot predict which terms are NaN, so they are masked to zero in place of a branch.
    #[inline]
    pub fn extend_with_numbers(&mut self, terms: &[f64]) -> u64 {
        let (pairs, odd) = terms.as_chunks::<2>();
        let last_pair = odd.first().map(|&last| [last, f64::NAN]);
        let mut high = f64x2::from([self.high, 0.0]);
        let mut low = f64x2::from([self.low, 0.0]);
        let mut lost = f64x2::ZERO;
        let mut count = f64x2::ZERO;
        // A `for` loop over a chain would test in every round which of its two parts it is in.
        pairs.iter().copied().chain(last_pair).map(f64x2::from).for_each(|pair| {
            let is_number = pair.simd_eq(pair);
            let (next_high, carry) = two_sum(high, pair & is_number);
            let (next_low, loss) = two_sum(low, carry);
            high = next_high;
            low = next_low;
            lost |= loss;
            count += f64x2::ONE & is_number;
        });
        if lost.to_array() == [0.0; 2] {
            let [first_high, second_high] = high.to_array();
            let [first_low, second_low] = low.to_array();
            self.high = first_high;
            self.low = first_low;
            self.extend([second_high, second_low]);
        } else {
            // Two floats could not hold one of the sums exactly, so we start again on the careful path.
            self.extend(terms.iter().copied().filter(|term| !term.is_nan()));
        }
        count.to_array().iter().sum::<f64>() as u64
    }

    /// Adds all the terms of `other`.
    pub fn merge(&mut self, other: &ExactSum) {
        self.extend([other.high, other.low]);
        if let Some(wide) = &other.wide {
            self.wide.get_or_insert_default().merge(wide);
        }
    }

    /// The bytes that the sum has allocated.
    pub fn heap_bytes(&self) -> usize {
        self.wide.as_ref().map_or(0, |_| size_of::<FixedPoint>())
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(bytemuck::bytes_of(&[self.high, self.low]));
        put_array(out, self.wide.as_ref().map_or(&[], |wide| wide.magnitudes.as_flattened()));
    }

    pub fn decode(decoder: &mut Decoder) -> Result<ExactSum> {
        let [high, low]: [f64; 2] = decoder.plain()?;
        let limbs = decoder.bytes()?;
        let mut sum = ExactSum::default();
        if !limbs.is_empty() {
            sum.wide = Some(Box::new(FixedPoint { magnitudes: Decoder::new(limbs).plain()? }));
        }
        sum.extend([high, low]);
        Ok(sum)
    }

    #[cold]
    fn add_wide(&mut self, term: f64) {
        self.wide.get_or_insert_default().add(term);
    }

    /// Returns the nearest float, with ties to even, or `None` if the total overflows. Zero is never `-0`.
    #[inline]
    pub fn rounded(&self) -> Option<f64> {
        let total = match &self.wide {
            None => self.high + self.low,
            Some(wide) => {
                let mut all = FixedPoint::clone(wide);
                all.add(self.high);
                all.add(self.low);
                all.rounded()
            }
        };
        total.is_finite().then_some(total + 0.0)
    }
}

/// Two exact sums side by side, in a fixed size. Each is `high + low`, and takes only the terms that keep it exact.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SumPair {
    pub high: [f64; 2],
    pub low: [f64; 2],
}

impl SumPair {
    /// Adds a finite term to each sum. Returns `None` if two floats cannot hold a result.
    #[inline]
    pub fn checked_add(self, terms: [f64; 2]) -> Option<SumPair> {
        let (high, carry) = two_sum(f64x2::from(self.high), f64x2::from(terms));
        if carry.simd_eq(f64x2::ZERO).all() {
            return Some(SumPair { high: high.to_array(), low: self.low });
        }
        let (low, lost) = two_sum(f64x2::from(self.low), carry);
        lost.simd_eq(f64x2::ZERO).all().then(|| SumPair { high: high.to_array(), low: low.to_array() })
    }

    /// As [`ExactSum::rounded`], for both sums.
    #[inline]
    pub fn rounded(self) -> Option<[f64; 2]> {
        let totals = [0, 1].map(|index| self.high[index] + self.low[index] + 0.0);
        totals.iter().all(|total| total.is_finite()).then_some(totals)
    }
}

/// A limb is 64 bits of a long integer. In units of 2^-1074 every f64 fits in 2,098 bits, and the other 78 take carries.
const LIMBS: usize = 34;
const FRACTION_BITS: usize = 52;

/// A sum as a whole number of units of 2^-1074. The positive and the negative terms are added up separately, so that a
/// carry rarely runs far.
#[derive(Clone, Debug)]
struct FixedPoint {
    /// The positive total, then the negative one. The lowest limb comes first.
    magnitudes: [[u64; LIMBS]; 2],
}

impl Default for FixedPoint {
    fn default() -> Self {
        FixedPoint { magnitudes: [[0; LIMBS]; 2] }
    }
}

impl FixedPoint {
    fn add(&mut self, term: f64) {
        // The term is `significand << shift` units. Subtracting one less than the exponent field leaves the implicit
        // leading bit of a normal number in place, and adds none to a subnormal one.
        let bits = term.abs().to_bits();
        let shift = ((bits >> FRACTION_BITS) as usize).saturating_sub(1);
        let significand = bits - ((shift as u64) << FRACTION_BITS);
        let mut carry = u128::from(significand) << (shift % 64);
        for limb in &mut self.magnitudes[usize::from(term < 0.0)][shift / 64..] {
            carry += u128::from(*limb);
            *limb = carry as u64;
            carry >>= 64;
            if carry == 0 {
                break;
            }
        }
    }

    fn merge(&mut self, other: &FixedPoint) {
        for (limbs, more) in self.magnitudes.iter_mut().zip(&other.magnitudes) {
            let mut carry = 0;
            for (limb, &more) in limbs.iter_mut().zip(more) {
                carry += u128::from(*limb) + u128::from(more);
                *limb = carry as u64;
                carry >>= 64;
            }
        }
    }

    fn rounded(&self) -> f64 {
        let [positive, negative] = &self.magnitudes;
        let is_negative = positive.iter().rev().lt(negative.iter().rev());
        let (mut total, smaller) = if is_negative { (*negative, positive) } else { (*positive, negative) };
        let mut borrow = 0;
        for (limb, &less) in total.iter_mut().zip(smaller) {
            let difference = i128::from(*limb) - i128::from(less) - borrow;
            *limb = difference as u64;
            borrow = i128::from(difference < 0);
        }
        let magnitude = round_magnitude(&total);
        if is_negative { -magnitude } else { magnitude }
    }
}

/// Rounds a number of units to the nearest float, which is infinity if it is too large.
fn round_magnitude(limbs: &[u64; LIMBS]) -> f64 {
    let Some(top) = limbs.iter().rposition(|&limb| limb != 0) else { return 0.0 };
    let top = top.max(1);
    // The top two limbs hold all 53 bits and the rounding bit; the rest only break a tie.
    let window = u128::from(limbs[top]) << 64 | u128::from(limbs[top - 1]);
    let dropped = (window.ilog2() as usize).saturating_sub(FRACTION_BITS);
    let mut significand = (window >> dropped) as u64;
    if dropped > 0 {
        let rest = window & ((1 << dropped) - 1);
        let half = 1 << (dropped - 1);
        let tie_goes_up = significand % 2 == 1 || limbs[..top - 1].iter().any(|&limb| limb != 0);
        significand += u64::from(rest > half || (rest == half && tie_goes_up));
    }
    // The significand's leading bit, and a carry out of it, land in the exponent field.
    let shift = ((top - 1) * 64 + dropped) as u64;
    f64::from_bits(((shift << FRACTION_BITS) + significand).min(f64::INFINITY.to_bits()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sums_round_once() {
        let half_ulp = f64::EPSILON / 2.0;
        let cases: [(&[f64], Option<f64>); 8] = [
            (&[1e100, 1.0, 1e-100, -1e100, -1.0], Some(1e-100)),
            (&[0.1; 10], Some(1.0)),
            (&[1.0, half_ulp], Some(1.0)),
            (&[1.0, half_ulp, 1e-300], Some(1.0 + f64::EPSILON)),
            (&[-1.0, -half_ulp, 1e-300], Some(-1.0)),
            (&[f64::MAX, f64::MAX, -f64::MAX], Some(f64::MAX)),
            (&[f64::MAX, f64::MAX, 5e-324, -f64::MAX, -f64::MAX], Some(5e-324)),
            (&[f64::MAX, 1e292], None),
        ];
        for (terms, expected) in cases {
            let mut sum = ExactSum::default();
            sum.extend(terms.iter().copied());
            assert_eq!(sum.rounded(), expected, "{terms:?}");
            let mut in_pairs = ExactSum::default();
            assert_eq!(in_pairs.extend_with_numbers(&[&[f64::NAN], terms].concat()), terms.len() as u64);
            assert_eq!(in_pairs.rounded(), expected, "{terms:?}");
        }
    }
}
