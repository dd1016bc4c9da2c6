//! Kubernetes quantities such as `500m`, `0.5Gi` and `129e6`.

use std::str::FromStr;

const NANOS: i128 = 1_000_000_000;
const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL: [&str; 6] = ["k", "M", "G", "T", "P", "E"];

/// An amount that is not negative, exact to nine decimal places and rounded up beyond them, as in Kubernetes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Quantity {
    nanos: i128,
}

/// Why a text is not a usable quantity.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum QuantityError {
    /// It does not follow the grammar.
    #[error("`{0}` is not a Kubernetes quantity (such as 2, 500m, 1k, 0.5Gi or 129e6)")]
    Malformed(String),
    /// It is below zero, which no request or limit may be.
    #[error("`{0}` is negative")]
    Negative(String),
    /// It does not fit 63 bits.
    #[error("`{0}` is too large")]
    TooLarge(String),
}

impl Quantity {
    /// Whole units, rounded up.
    pub fn units(self) -> i64 {
        // Parsing refuses what would not fit.
        divide_up(self.nanos, NANOS) as i64
    }

    /// Thousandths, rounded up, if they fit.
    pub fn millis(self) -> Option<i64> {
        divide_up(self.nanos, NANOS / 1000).try_into().ok()
    }
}

impl FromStr for Quantity {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        let malformed = || QuantityError::Malformed(text.to_owned());
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let number_end = unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len());
        let (number, suffix) = unsigned.split_at(number_end);
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if fraction.contains('.') || whole.len() + fraction.len() == 0 {
            return Err(malformed());
        }
        let (shift, exponent) = suffix_scale(suffix).ok_or_else(malformed)?;
        let nanos = to_nanos(whole, fraction, shift, exponent)
            .filter(|nanos| *nanos <= i128::from(i64::MAX) * NANOS)
            .ok_or_else(|| QuantityError::TooLarge(text.to_owned()))?;
        if text.starts_with('-') && nanos > 0 {
            return Err(QuantityError::Negative(text.to_owned()));
        }
        Ok(Self { nanos })
    }
}

/// The powers of two and of ten that a suffix stands for.
fn suffix_scale(suffix: &str) -> Option<(u32, i64)> {
    let rank = |names: [&str; 6]| names.iter().position(|name| *name == suffix).map(|index| index as u32 + 1);
    if let Some(rank) = rank(BINARY) {
        return Some((10 * rank, 0));
    }
    let exponent = match suffix {
        "" => 0,
        "m" => -3,
        "u" => -6,
        "n" => -9,
        _ => match rank(DECIMAL) {
            Some(rank) => 3 * i64::from(rank),
            None => suffix.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?.into(),
        },
    };
    Some((0, exponent))
}

fn to_nanos(whole: &str, fraction: &str, shift: u32, exponent: i64) -> Option<i128> {
    let fraction = fraction.trim_end_matches('0');
    let mut digits = whole.bytes().chain(fraction.bytes()).map(|digit| i128::from(digit - b'0'));
    let mantissa = digits.try_fold(0i128, |sum, digit| sum.checked_mul(10)?.checked_add(digit))?;
    if mantissa == 0 {
        return Some(0);
    }
    let scaled = mantissa.checked_mul(1 << shift)?;
    let exponent = exponent + 9 - fraction.len() as i64;
    let power = u32::try_from(exponent.abs()).ok().and_then(|power| 10i128.checked_pow(power));
    if exponent >= 0 { scaled.checked_mul(power?) } else { Some(power.map_or(1, |power| divide_up(scaled, power))) }
}

fn divide_up(value: i128, divisor: i128) -> i128 {
    value / divisor + i128::from(value % divisor != 0)
}

/// Spells thousandths: `2` or `500m`.
pub(crate) fn spell_millis(millis: i64) -> String {
    if millis % 1000 == 0 { (millis / 1000).to_string() } else { format!("{millis}m") }
}

/// Spells bytes with the suffix that leaves the smallest whole number.
pub(crate) fn spell_bytes(bytes: i64) -> String {
    let scaled = |names: [&'static str; 6], base: i64| {
        (1..=6).map(move |rank| (base.pow(rank), names[rank as usize - 1])).filter(move |(unit, _)| bytes % unit == 0)
    };
    match scaled(BINARY, 1024).chain(scaled(DECIMAL, 1000)).max() {
        Some((unit, suffix)) if bytes != 0 => format!("{}{suffix}", bytes / unit),
        _ => bytes.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn parse(text: &str) -> Result<Quantity, QuantityError> {
        text.parse()
    }

    #[test]
    fn reads_every_spelling() {
        let whole =
            [("0.5Gi", 1 << 29), ("1Ei", 1 << 60), ("129e6", 129_000_000), ("1E3", 1000), ("1E", 10i64.pow(18))];
        for (text, units) in whole {
            assert_eq!(parse(text).unwrap().units(), units, "{text}");
        }
        for (text, millis) in
            [(".5", 500), ("500m", 500), ("2", 2000), ("+1.", 1000), ("1e-3", 1), ("1n", 1), ("-0", 0)]
        {
            assert_eq!(parse(text).unwrap().millis(), Some(millis), "{text}");
        }
    }

    #[test]
    fn refuses_what_the_api_server_refuses() {
        for text in ["1K", "Mi", "", ".", "1.2.3", "1 Gi", "1e", "1gi", "--1"] {
            assert!(matches!(parse(text), Err(QuantityError::Malformed(_))), "{text}");
        }
        assert!(matches!(parse("-1"), Err(QuantityError::Negative(_))));
        assert!(matches!(parse("8Ei"), Err(QuantityError::TooLarge(_))));
        assert!(matches!(parse("1e2000000000"), Err(QuantityError::TooLarge(_))));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn spelling_reads_back(mantissa in 0..5000i64, twos in 0..30u32, tens in 0..7u32) {
            let value = (mantissa << twos) * 10i64.pow(tens);
            prop_assert_eq!(parse(&spell_bytes(value)).unwrap().units(), value);
            prop_assert_eq!(parse(&spell_millis(value)).unwrap().millis(), Some(value));
        }

        #[test]
        fn whatever_reads_is_in_range(text in "[-+]?[0-9.]{0,45}([eE]-?[0-9]{1,11}|[KMGTPEmun]i?)?") {
            prop_assert!(parse(&text).map_or(true, |quantity| quantity.units() >= 0));
        }
    }
}
