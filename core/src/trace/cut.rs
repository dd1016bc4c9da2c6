//! Cuts a trace into the prefix that a generator learns from and the tail that scores it.

use std::fmt;
use std::str::FromStr;

use serde::Deserialize;
use serde_json::Value;

use crate::error::{Error, Result};
use crate::settings::Seconds;
use crate::trace::Trace;

/// A part of a trace's duration: `0.5`, `"50%"` or `"20m"`.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub enum Cut {
    /// A share of it, between 0 and 1.
    Share(f64),
    /// A fixed time.
    Time(Seconds),
}

impl Cut {
    /// How many seconds of `trace` that is.
    pub fn seconds(self, trace: &Trace) -> i64 {
        match self {
            Self::Share(share) => (trace.duration() as f64 * share) as i64,
            Self::Time(time) => time.0,
        }
    }

    /// The prefix up to this point, and the tail after it, which runs to the end or for the length `tail`.
    pub fn split(self, trace: &Trace, tail: Option<Self>) -> Result<(Trace, Trace)> {
        let at = trace.start() + self.seconds(trace);
        let end = tail.map_or(trace.end(), |tail| at + tail.seconds(trace));
        if at <= trace.start() || end <= at || end > trace.end() {
            let tail = tail.map(|tail| format!(" with a tail of {tail}")).unwrap_or_default();
            return Err(Error::Input(format!("a trace of {} s cannot be cut at {self}{tail}", trace.duration())));
        }
        Ok((trace.window(trace.start(), at)?, trace.window(at, end)?))
    }
}

impl FromStr for Cut {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let percent = text.strip_suffix('%').and_then(|number| number.trim().parse::<f64>().ok());
        match percent.map(|percent| percent / 100.0).or(text.parse().ok()) {
            Some(share) if 0.0 < share && share < 1.0 => Ok(Self::Share(share)),
            Some(_) => {
                Err(format!("`{text}` is no share between 0 and 1; write 0.5, \"50%\", or a time such as \"20m\""))
            }
            None => text.parse().map(Self::Time),
        }
    }
}

impl TryFrom<Value> for Cut {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        value.as_str().map_or_else(|| value.to_string().parse(), str::parse)
    }
}

impl fmt::Display for Cut {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Share(share) => write!(out, "{}%", (share * 1e8).round() / 1e6),
            Self::Time(time) => time.fmt(out),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::replica_trace;

    #[test]
    fn the_prefix_knows_nothing_of_the_tail() {
        let trace = replica_trace(&[("old", &[(0, 1), (50, 2), (51, 9)]), ("new", &[(70, 1)])], 100).unwrap();
        let (prefix, tail) = "50%".parse::<Cut>().unwrap().split(&trace, None).unwrap();
        let replicas = |trace: &Trace| {
            trace.changes().iter().map(|c| (c.time, c.to.as_ref().unwrap().replicas)).collect::<Vec<_>>()
        };
        assert_eq!((replicas(&prefix), prefix.end()), (vec![(0, 1), (50, 2)], 50));
        assert_eq!(prefix.catalog().objects().len(), 1);
        assert_eq!((replicas(&tail), tail.end()), (vec![(50, 2), (51, 9), (70, 1)], 100));
        assert!(Cut::Time(Seconds(100)).split(&trace, None).is_err());
        assert!(Cut::Share(0.9).split(&trace, Some(Cut::Share(0.2))).is_err());
    }
}
