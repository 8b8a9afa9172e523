//! What the text of one cell means.

/// Decimals of up to this many digits survive a round trip through an `f64`.
const EXACT_DIGITS: usize = 15;

const POWERS_OF_TEN: [f64; EXACT_DIGITS + 1] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
];

pub(super) fn is_missing(cell: &[u8]) -> bool {
    matches!(cell, b"" | b"." | b"NA" | b"NaN" | b"nan")
}

/// Whether a number spelt so is sure to be told from its neighbours by its value.
pub(super) fn is_short(cell: &str) -> bool {
    cell.len() <= EXACT_DIGITS
}

/// The meaning of true, false, yes or no, in any letter case.
pub(super) fn truth(cell: &str) -> Option<bool> {
    [
        ("true", true),
        ("false", false),
        ("yes", true),
        ("no", false),
    ]
    .into_iter()
    .find_map(|(word, truth)| cell.eq_ignore_ascii_case(word).then_some(truth))
}

/// A number, and how it was written.
#[derive(Clone, Copy, Debug)]
pub(super) struct Number {
    pub value: f64,
    /// The decimal point or comma.
    pub mark: Option<u8>,
    /// The count of digits after the mark.
    pub decimals: usize,
    /// The last decimal is a zero.
    pub padded: bool,
    /// The value, the mark and the count of decimals give the text back.
    pub plain: bool,
    /// The mark could be a thousands separator, as in `1,250`.
    pub maybe_thousands: bool,
    /// A fraction written as no id is: with an exponent, very many digits or no whole part.
    pub measurement: bool,
}

impl Number {
    /// Reads a finite number with either decimal mark.
    #[inline]
    pub fn parse(cell: &[u8]) -> Option<Self> {
        let unsigned = cell.strip_prefix(b"-").unwrap_or(cell);
        let (mut mantissa, mut at) = read_digits(unsigned, 0, 0);
        let mark_at = matches!(unsigned.get(at), Some(b'.' | b',')).then_some(at);
        if mark_at.is_some() {
            (mantissa, at) = read_digits(unsigned, at + 1, mantissa);
        }
        let (rest, only_digits) = (&unsigned[at..], at == unsigned.len());
        let is_numeric =
            |byte: &u8| matches!(byte, b'0'..=b'9' | b'.' | b',' | b'e' | b'E' | b'+' | b'-');
        if !rest.iter().all(is_numeric) {
            return None;
        }
        // After a plus sign, the mark is further on.
        let mark_at = mark_at
            .or_else(|| Some(at + rest.iter().position(|byte| matches!(byte, b'.' | b','))?));
        let whole_digits = mark_at.unwrap_or(unsigned.len());
        let decimals = mark_at.map_or(0, |at| unsigned.len() - at - 1);
        let mark = mark_at.map(|at| unsigned[at]);
        let short = only_digits && whole_digits > 0 && whole_digits + decimals <= EXACT_DIGITS;
        let value = if short {
            // Both operands are exact, so the quotient is correctly rounded.
            let size = mantissa as i64 as f64;
            let size = if decimals == 0 {
                size
            } else {
                size / POWERS_OF_TEN[decimals]
            };
            if unsigned.len() < cell.len() {
                -size
            } else {
                size
            }
        } else {
            parse_in_full(cell, mark)?
        };
        let leading_zero = unsigned.starts_with(b"0");
        Some(Self {
            value,
            mark,
            decimals,
            padded: decimals > 0 && unsigned.ends_with(b"0"),
            plain: short && !(leading_zero && whole_digits > 1) && mark.is_some() == (decimals > 0),
            maybe_thousands: short && decimals == 3 && whole_digits <= 3 && !leading_zero,
            measurement: !short && value.fract() != 0.0,
        })
    }
}

/// Appends the digits from `at` to a mantissa, and returns it and where they end. One that is too
/// long to be used wraps.
#[inline]
fn read_digits(text: &[u8], mut at: usize, mut mantissa: u64) -> (u64, usize) {
    // Four at a time, since each step waits for the multiplication before it.
    while let Some(&four) = text[at..].first_chunk::<4>() {
        let [a, b, c, d] = four.map(|byte| u64::from(byte.wrapping_sub(b'0')));
        if (a > 9) | (b > 9) | (c > 9) | (d > 9) {
            break;
        }
        mantissa = mantissa
            .wrapping_mul(10_000)
            .wrapping_add(1000 * a + 100 * b + 10 * c + d);
        at += 4;
    }
    while let Some(digit @ 0..=9) = text.get(at).map(|byte| byte.wrapping_sub(b'0')) {
        mantissa = mantissa.wrapping_mul(10).wrapping_add(u64::from(digit));
        at += 1;
    }
    (mantissa, at)
}

fn parse_in_full(cell: &[u8], mark: Option<u8>) -> Option<f64> {
    let mut buffer;
    let with_point = if mark == Some(b',') {
        buffer = [0; 64];
        let copy = buffer.get_mut(..cell.len())?;
        for (to, &from) in copy.iter_mut().zip(cell) {
            *to = if from == b',' { b'.' } else { from };
        }
        copy
    } else {
        cell
    };
    let value: f64 = str::from_utf8(with_point).ok()?.parse().ok()?;
    value.is_finite().then_some(value)
}

/// How a column writes its numbers.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Style {
    /// Shorter numbers are padded with zeros to this many decimals.
    pub decimals: usize,
    pub decimal_comma: bool,
}

impl Style {
    pub fn write(self, value: f64) -> String {
        let mut text = value.to_string();
        let decimals = text.split_once('.').map_or(0, |(_, digits)| digits.len());
        if decimals < self.decimals {
            if decimals == 0 {
                text.push('.');
            }
            text.extend(std::iter::repeat_n('0', self.decimals - decimals));
        }
        if self.decimal_comma {
            text.replace('.', ",")
        } else {
            text
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::Number;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn parsing_agrees_with_the_standard_library(
            text in r"[-+]?[0-9]{0,12}\.?[0-9]{0,12}(e-?[0-9]{1,3})?|[-+.e0-9]{0,5}"
        ) {
            let expected = text.parse().ok().filter(|value: &f64| value.is_finite()).map(f64::to_bits);
            for text in [text.replace('.', ","), text] {
                prop_assert_eq!(Number::parse(text.as_bytes()).map(|n| n.value.to_bits()), expected);
            }
        }
    }
}
