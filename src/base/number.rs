//! Parses and prints numbers. Every float that is printed here reads back with the same bits.

use wide::{i16x8, u8x16, u16x8};

/// Returns the nearest f64, or `None` if the text is not a finite number.
#[inline]
pub fn parse_finite(text: &[u8]) -> Option<f64> {
    fast_float2::parse(text).ok().filter(|number: &f64| number.is_finite())
}

/// Parses `text[start..]` as [`parse_finite`] does, but faster: the bytes before the number let it be read in whole words.
#[inline(always)]
pub fn parse_finite_at(text: &[u8], start: usize) -> Option<f64> {
    parse_short_fraction(text, start).or_else(|| parse_finite(&text[start..]))
}

/// Parses the usual form of a weight: an optional minus, one digit, a point and up to 14 more digits. It returns `None`
/// for any other text. The digits and the power of ten are both exact as floats, so their quotient is correctly rounded.
#[inline(always)]
fn parse_short_fraction(text: &[u8], start: usize) -> Option<f64> {
    /// The 16 bytes from index `n` on are a mask that keeps the last `n`.
    static MASKS: [[u8; 16]; 2] = [[0; 16], [0xff; 16]];
    const POWERS: [f64; 15] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14];
    let negative = *text.get(start)? == b'-';
    let [units @ b'0'..=b'9', b'.', fraction @ ..] = &text[start + usize::from(negative)..] else { return None };
    let power = *POWERS.get(fraction.len())?;
    // Load the last 16 bytes, turn each digit into its value, and clear the bytes that come before the fraction.
    let kept: u8x16 = bytemuck::pod_read_unaligned(&MASKS.as_flattened()[fraction.len()..][..16]);
    let digits = (u8x16::new(*text.last_chunk()?) - u8x16::splat(b'0')) & kept;
    // This sets the top bit of each byte that is above 9.
    if digits.saturating_add(u8x16::splat(127 - 9)).to_bitmask() != 0 {
        return None;
    }
    // Each step joins neighbours: digits into pairs, pairs into fours, and fours into eights.
    let pairs: u16x8 = (bytemuck::cast::<_, u16x8>(digits) * u16x8::splat(10 << 8 | 1)) >> 8;
    let fours = bytemuck::cast::<_, i16x8>(pairs).dot(i16x8::new([100, 1, 100, 1, 100, 1, 100, 1]));
    let fours = i16x8::from_i32x8_saturate(bytemuck::cast([fours; 2]));
    let [high, low, _, _] = fours.dot(i16x8::new([10_000, 1, 10_000, 1, 0, 0, 0, 0])).to_array();
    let fraction = i64::from(high) * 100_000_000 + i64::from(low);
    // The sign is set as a bit because it cannot be predicted.
    let magnitude = (f64::from(units - b'0') * power + fraction as f64) / power;
    Some(f64::from_bits(magnitude.to_bits() | u64::from(negative) << 63))
}

pub fn parse_integer<T: std::str::FromStr>(text: &[u8]) -> Option<T> {
    std::str::from_utf8(text).ok()?.parse().ok()
}

/// From this size on, a float is printed with an exponent.
const FIRST_WITH_EXPONENT: f64 = 1e16;

/// Appends a finite number in the fewest digits that read back the same, as in `2`, `0.25` or `1e16`.
#[inline]
pub fn put_float(out: &mut Vec<u8>, number: f64) {
    let mut buffer = zmij::Buffer::new();
    // Adding zero turns `-0` into `0`.
    let text = buffer.format_finite(number + 0.0).as_bytes();
    if number.abs() < FIRST_WITH_EXPONENT {
        out.extend_from_slice(text.strip_suffix(b".0").unwrap_or(text));
    } else {
        out.extend(text.iter().filter(|&&byte| byte != b'+'));
    }
}

#[inline]
pub fn put_integer(out: &mut Vec<u8>, number: impl itoa::Integer) {
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_short_path_agrees_with_the_standard_library() {
        use rand::{RngExt, SeedableRng};
        let mut random = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(1);
        for _ in 0..200_000 {
            let mut number = String::from(["0.", "-0.", "9.", "-7.", "12.", ""][random.random_range(0..6)]);
            for _ in 0..random.random_range(0..18) {
                let choices = if random.random_ratio(1, 30) { "e-.:/x" } else { "0123456789" };
                number.push(choices.as_bytes()[random.random_range(0..choices.len())].into());
            }
            let expected = number.parse().ok().filter(|number: &f64| number.is_finite()).map(f64::to_bits);
            let text = format!("1234567890123456\t{number}");
            assert_eq!(parse_finite_at(text.as_bytes(), 17).map(f64::to_bits), expected, "{number}");
        }
    }

    #[test]
    fn floats_print_short() {
        for text in ["0", "2", "-0.25", "100000", "0.00001", "1e-6", "1e-100", "1e16", "1.5e300", "9007199254740992"] {
            let mut out = Vec::new();
            put_float(&mut out, text.parse().unwrap());
            assert_eq!(String::from_utf8(out).unwrap(), text);
        }
    }
}
