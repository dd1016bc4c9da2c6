//! Changes to a state, and the types that statistics count them by.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::trace::Measure;

/// One field of a state takes another value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "(usize, i64, i64)", into = "(usize, i64, i64)")]
pub struct Edit {
    /// An index into the state, and into [`Scope::fields`](crate::Scope::fields).
    pub field: usize,
    /// The value before.
    pub from: i64,
    /// The value after.
    pub to: i64,
}

impl Edit {
    /// The edits that lead from one state to another.
    pub fn between<'a>(from: &'a [i64], to: &'a [i64]) -> impl Iterator<Item = Self> + 'a {
        let pairs = from.iter().zip(to).enumerate();
        pairs.filter(|(_, (from, to))| from != to).map(|(field, (&from, &to))| Self { field, from, to })
    }
}

/// A list of actions, each of one or more edits, in two flat arrays.
#[derive(Debug, Clone, Default)]
pub struct ActionList {
    edits: Vec<Edit>,
    ends: Vec<usize>,
}

impl ActionList {
    /// Adds an action. Its edits must be in the order of their fields.
    #[inline]
    pub fn push(&mut self, edits: &[Edit]) {
        edits.iter().for_each(|edit| self.edits.push(*edit));
        self.ends.push(self.edits.len());
    }

    /// Removes all actions.
    pub fn clear(&mut self) {
        self.edits.clear();
        self.ends.clear();
    }

    /// Each action's edits.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[Edit]> {
        let mut start = 0;
        self.ends.iter().map(move |&end| &self.edits[std::mem::replace(&mut start, end)..end])
    }

    /// The edits of the action at `index`.
    #[inline]
    pub fn get(&self, index: usize) -> &[Edit] {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.edits[start..self.ends[index]]
    }
}

/// What an action does to one workload, whatever its size.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ActionType {
    /// Replicas or a request grow.
    Up(Measure),
    /// Replicas or a request shrink.
    Down(Measure),
    /// The workload comes to exist.
    Create,
    /// It is deleted.
    Delete,
    /// Something else in its manifest changes, such as the image.
    Rollout,
}

impl ActionType {
    /// How many types there are.
    pub const COUNT: usize = 11;

    /// A number below [`ActionType::COUNT`], for tables of counts.
    pub fn index(self) -> usize {
        match self {
            Self::Up(measure) => 2 * measure as usize,
            Self::Down(measure) => 2 * measure as usize + 1,
            Self::Create => 8,
            Self::Delete => 9,
            Self::Rollout => 10,
        }
    }
}

impl fmt::Display for ActionType {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Up(measure) => write!(out, "{} up", measure.name()),
            Self::Down(measure) => write!(out, "{} down", measure.name()),
            Self::Create => out.write_str("create"),
            Self::Delete => out.write_str("delete"),
            Self::Rollout => out.write_str("rollout"),
        }
    }
}
