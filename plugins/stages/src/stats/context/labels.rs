//! The classes that outcomes are sorted into. A split of a tree is good if it tells them apart.

use std::ops::Range;

use super::action::Kind;
use super::examples::Outcome;

/// What happened within a slot.
#[derive(Debug, Clone, Copy)]
enum Event {
    Nothing,
    ScaleUp,
    ScaleDown,
    Create,
    Delete,
    Rollout,
}

/// A label has three classes: of the event, of its size and of its wait. They share one row of counters, in which
/// each has a range.
pub const EVENTS: Range<usize> = 0..Event::Rollout as usize + 1;
/// Steps of 1, 2, 3 to 4, 5 to 8 and so on, up to those over 1,024.
const SIZES: Range<usize> = EVENTS.end..EVENTS.end + 12;
/// Each has as many of the waits. With more, trees would split on noise in the timing.
const WAITS: Range<usize> = SIZES.end..SIZES.end + 6;
pub const QUESTIONS: [Range<usize>; 3] = [EVENTS, SIZES, WAITS];
/// The counters in a row: a power of two, with one to spare for the size and the wait of no event.
pub const CLASSES: usize = 32;
const NO_CLASS: u8 = CLASSES as u8 - 1;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Label(pub [u8; 3]);

impl Label {
    pub const STILL: Self = Self([Event::Nothing as u8, NO_CLASS, NO_CLASS]);

    /// The label of each outcome.
    pub fn all(outcomes: &[Option<Outcome>]) -> Vec<Self> {
        let mut waits: Vec<i64> = outcomes.iter().flatten().map(|outcome| outcome.wait).collect();
        waits.sort_unstable();
        let label = |Outcome { action, wait, .. }: Outcome| {
            let event = match action.kind {
                Kind::Scale | Kind::Resize if action.replicas < 0 => Event::ScaleDown,
                Kind::Scale | Kind::Resize => Event::ScaleUp,
                Kind::Create => Event::Create,
                Kind::Delete => Event::Delete,
                Kind::Rollout => Event::Rollout,
            };
            let size = (action.replicas.unsigned_abs().next_power_of_two().ilog2() as usize).min(SIZES.len() - 1);
            let wait = WAITS.len() * waits.partition_point(|&other| other < wait) / waits.len();
            Self([event as usize, SIZES.start + size, WAITS.start + wait].map(|class| class as u8))
        };
        outcomes.iter().map(|outcome| outcome.map_or(Self::STILL, label)).collect()
    }
}
