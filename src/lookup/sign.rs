//! Reads a feature's name as a *sign*: the 64-bit hash, written in decimal, that most trainers use as a name.
//!
//! Only the one usual spelling of a number counts, so two names with the same sign are the same text. `007`, `+7`, `-7`
//! and 2^64 are not signs. Nor is `0`, which leaves that number free to mean [`NO_SIGN`].

use crate::base::span::Span;

pub const NO_SIGN: u64 = 0;

/// The sign that `name` spells, or [`NO_SIGN`].
#[inline(never)]
pub fn sign_of(name: &[u8]) -> u64 {
    let [b'1'..=b'9', ..] = name else { return NO_SIGN };
    let append = |sign: u64, &byte: &u8| sign.checked_mul(10)?.checked_add(char::from(byte).to_digit(10)?.into());
    name.iter().try_fold(0, append).unwrap_or(NO_SIGN)
}

/// A quick test that rules out a batch of ordinary text.
#[inline]
pub fn may_have_signs(text: &[u8], names: &[Span]) -> bool {
    names.iter().any(|name| matches!(text.get(name.start as usize), Some(b'1'..=b'9')))
}

/// Writes the [`sign_of`] each of `names`.
pub fn read_signs(text: &[u8], names: &[Span], signs: &mut [u64]) {
    let mut done = 0;
    while done < names.len() {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            // SAFETY: the CPU has just been seen to support the one feature that the function enables.
            done += unsafe { avx2::read_signs(text, &names[done..], &mut signs[done..]) };
        }
        if let Some(name) = names.get(done) {
            signs[done] = sign_of(name.of(text));
            done += 1;
        }
    }
}

/// Converts all the digits of four names at once, each from the 32 bytes that end where it does.
#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use crate::base::span::Span;

    /// The digits of 2^64 - 1.
    const MOST_DIGITS: usize = 20;
    const WIDTH: usize = size_of::<__m256i>();
    const EIGHT_DIGITS: u64 = 10u64.pow(8);
    const SIXTEEN_DIGITS: u64 = 10u64.pow(16);

    /// For each length of a name, a mask that keeps its bytes, and the lowest that each of them may be in a sign.
    struct Form {
        kept: [u8; WIDTH],
        lowest: [u8; WIDTH],
    }

    /// The last stands for every name that is too long. Nothing is as high as its `lowest`.
    static FORMS: [Form; MOST_DIGITS + 2] = {
        let mut forms = [const { Form { kept: [0; WIDTH], lowest: [1; WIDTH] } }; MOST_DIGITS + 2];
        let mut length = 1;
        while length <= MOST_DIGITS {
            forms[length].kept = forms[length - 1].kept;
            forms[length].kept[WIDTH - length] = 0xff;
            forms[length].lowest = [0; WIDTH];
            forms[length].lowest[WIDTH - length] = 1;
            length += 1;
        }
        forms
    };

    /// Returns how many names it has read. It stops at one that ends too near the start of the text, and before the last
    /// few.
    #[target_feature(enable = "avx2")]
    pub fn read_signs(text: &[u8], names: &[Span], signs: &mut [u64]) -> usize {
        let mut done = 0;
        for (&[a, b, c, d], signs) in names.as_chunks().0.iter().zip(signs.as_chunks_mut::<4>().0) {
            let (Some(a), Some(b), Some(c), Some(d)) = (fours(text, a), fours(text, b), fours(text, c), fours(text, d))
            else {
                break;
            };
            *signs = bytemuck::cast(join(eights(a, b), eights(c, d)));
            done += 4;
        }
        done
    }

    /// The name's digits as eight numbers of four digits. If it is not a numeral, they are all zero.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn fours(text: &[u8], name: Span) -> Option<__m256i> {
        let bytes = bytemuck::cast(*text.get(..name.end as usize)?.last_chunk::<WIDTH>()?);
        let form = &FORMS[name.length().min(MOST_DIGITS + 1)];
        let digits = _mm256_and_si256(_mm256_sub_epi8(bytes, _mm256_set1_epi8(b'0' as i8)), bytemuck::cast(form.kept));
        let clamped = _mm256_max_epu8(_mm256_min_epu8(digits, _mm256_set1_epi8(9)), bytemuck::cast(form.lowest));
        let is_numeral = _mm256_movemask_epi8(_mm256_cmpeq_epi8(digits, clamped)) == -1;
        let pairs = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(1 << 8 | 10));
        let fours = _mm256_madd_epi16(pairs, _mm256_set1_epi32(1 << 16 | 100));
        Some(_mm256_and_si256(fours, _mm256_set1_epi32(-i32::from(is_numeral))))
    }

    /// Joins the fours of two names. The low half gets the first 16 digits of each, and the high half the last 16, as
    /// two numbers of eight digits.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn eights(first: __m256i, second: __m256i) -> __m256i {
        _mm256_madd_epi16(_mm256_packus_epi32(first, second), _mm256_set1_epi32(1 << 16 | 10_000))
    }

    /// Makes four numbers from the eights of four names. One that is 2^64 or more becomes zero.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn join(first_two: __m256i, last_two: __m256i) -> __m256i {
        let all = |number: u64| _mm256_set1_epi64x(number as i64);
        let top = _mm256_srli_epi64::<32>(_mm256_permute2x128_si256::<0x20>(first_two, last_two));
        let eights = _mm256_permute2x128_si256::<0x31>(first_two, last_two);
        let bottom = _mm256_add_epi64(_mm256_mul_epu32(eights, all(EIGHT_DIGITS)), _mm256_srli_epi64::<32>(eights));
        // The multiplier takes only 32 bits of each side, so 10^16 goes in two halves.
        let of_high_half = _mm256_slli_epi64::<32>(_mm256_mul_epu32(top, all(SIXTEEN_DIGITS >> 32)));
        let of_top = _mm256_add_epi64(_mm256_mul_epu32(top, all(SIXTEEN_DIGITS)), of_high_half);
        // A comparison gives -1 where it holds, so a large bottom lowers the highest top by one.
        let is_large = _mm256_cmpgt_epi64(bottom, all(u64::MAX % SIXTEEN_DIGITS));
        let overflows = _mm256_cmpgt_epi64(top, _mm256_add_epi64(all(u64::MAX / SIXTEEN_DIGITS), is_large));
        _mm256_andnot_si256(overflows, _mm256_add_epi64(of_top, bottom))
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::lookup::testing::{as_text, numerals, seeded};

    proptest! {
        #![proptest_config(seeded(256))]

        #[test]
        fn a_name_is_a_sign_only_if_its_number_prints_as_that_name(names in vec(numerals(), 0..60)) {
            let printed_alike = |name: &Vec<u8>| {
                let number: u64 = std::str::from_utf8(name).ok()?.parse().ok()?;
                (number.to_string().as_bytes() == name).then_some(number)
            };
            let expected: Vec<_> = names.iter().map(|name| printed_alike(name).unwrap_or(NO_SIGN)).collect();
            let (text, spans) = as_text(&names);
            let mut in_batch = vec![1; spans.len()];
            read_signs(&text, &spans, &mut in_batch);
            prop_assert_eq!(&in_batch, &expected);
            prop_assert_eq!(names.iter().map(|name| sign_of(name)).collect::<Vec<_>>(), expected);
        }
    }
}
