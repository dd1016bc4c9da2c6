//! A stretch of a recording that is to teach nothing: it has no data there, or the user excluded it.

use serde::{Deserialize, Serialize};

/// From `from` up to `until`, in Unix seconds. What is so at `until` is known again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Hole {
    /// The first second that is unknown.
    pub from: i64,
    /// The first second after it that is known.
    pub until: i64,
}

impl Hole {
    /// Whether `time` is unknown.
    pub fn contains(self, time: i64) -> bool {
        (self.from..self.until).contains(&time)
    }

    /// The seconds that it has in common with another stretch.
    pub fn overlap(self, from: i64, until: i64) -> i64 {
        (self.until.min(until) - self.from.max(from)).max(0)
    }

    pub(super) fn later(self, seconds: i64) -> Self {
        Self { from: self.from + seconds, until: self.until + seconds }
    }
}
