//! Option types that check their range as they are read, so that a mistake is reported at its key.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A number from 0 to 1.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
pub struct Share(pub f64);

impl TryFrom<f64> for Share {
    type Error = String;

    fn try_from(value: f64) -> Result<Self, String> {
        if (0.0..=1.0).contains(&value) { Ok(Self(value)) } else { Err(format!("{value} is not between 0 and 1")) }
    }
}

/// A number from 0 to 10^12. The ceiling keeps sums and products of options finite.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
pub struct NonNegative(pub f64);

impl TryFrom<f64> for NonNegative {
    type Error = String;

    fn try_from(value: f64) -> Result<Self, String> {
        if (0.0..=1e12).contains(&value) { Ok(Self(value)) } else { Err(format!("{value} is not between 0 and 1e12")) }
    }
}

/// A positive length of time in whole seconds, written `90s`, `1h30m`, `7d` or as a bare number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "serde_json::Value", into = "String")]
pub struct Seconds(pub i64);

impl Seconds {
    /// The longest time that skx generates: ten years.
    pub const MAX: Self = Self(10 * 366 * 86_400);
}

impl FromStr for Seconds {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let seconds = text.parse::<f64>().or_else(|_| humantime::parse_duration(text).map(|time| time.as_secs_f64()));
        match seconds {
            Ok(seconds) if seconds > Self::MAX.0 as f64 => Err(format!("`{text}` is more than ten years")),
            Ok(seconds) if seconds >= 1.0 && seconds.fract() == 0.0 => Ok(Self(seconds as i64)),
            Ok(_) => Err(format!("`{text}` is not a positive whole number of seconds")),
            Err(_) => Err(format!("`{text}` is not a duration (such as 90s, 20m, 1h30m or 7d)")),
        }
    }
}

impl TryFrom<serde_json::Value> for Seconds {
    type Error = String;

    fn try_from(value: serde_json::Value) -> Result<Self, String> {
        value.as_str().map_or_else(|| value.to_string().parse(), str::parse)
    }
}

impl From<Seconds> for String {
    fn from(seconds: Seconds) -> Self {
        seconds.to_string()
    }
}

impl fmt::Display for Seconds {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = [(86_400, "d"), (3600, "h"), (60, "m")];
        let (size, unit) = units.into_iter().find(|(size, _)| self.0 != 0 && self.0 % size == 0).unwrap_or((1, "s"));
        write!(out, "{}{unit}", self.0 / size)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_read_and_print() {
        for (text, seconds) in [("1h", 3600), ("90", 90), ("1h30m", 5400), ("535508s", 535_508), ("7d", 604_800)] {
            assert_eq!(text.parse(), Ok(Seconds(seconds)));
            assert_eq!(Seconds(seconds).to_string().parse(), Ok(Seconds(seconds)));
        }
        for text in ["0", "-5", "1.5", "soon", "500ms", "99y", "NaN"] {
            assert!(text.parse::<Seconds>().is_err(), "{text}");
        }
    }
}
