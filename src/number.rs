//! Numbers as text, in both directions.

/// The nearest f64, unless the text is not a number or the number is NaN or infinite.
#[inline]
pub fn parse_finite(text: &[u8]) -> Option<f64> {
    fast_float2::parse(text).ok().filter(|number: &f64| number.is_finite())
}

pub fn parse_integer<T: std::str::FromStr>(text: &[u8]) -> Option<T> {
    std::str::from_utf8(text).ok()?.parse().ok()
}

/// Appends a finite number in the fewest digits that read back the same.
#[inline]
pub fn put_float(out: &mut Vec<u8>, number: f64) {
    let mut buffer = zmij::Buffer::new();
    let text = buffer.format_finite(number + 0.0).as_bytes();
    match text.len().checked_sub(4).map(|at| text.split_at(at)) {
        Some((digits, [b'e', b'+', exponent @ ..])) => out.extend([digits, b"e", exponent].concat()),
        Some(([digits @ .., b'e'], [b'+', exponent @ ..])) => out.extend([digits, b"e", exponent].concat()),
        _ => out.extend_from_slice(text.strip_suffix(b".0").unwrap_or(text)),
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
    fn floats_print_short() {
        for text in ["0", "2", "-0.25", "100000", "0.00001", "1e-6", "1e-100", "1e16", "1.5e300", "9007199254740992"] {
            let mut out = Vec::new();
            put_float(&mut out, text.parse().unwrap());
            assert_eq!(String::from_utf8(out).unwrap(), text);
        }
    }
}
