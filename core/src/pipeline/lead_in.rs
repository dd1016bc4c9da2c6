//! Puts a sample on the weekday and hour of a date. Its walk begins earlier, and what it does until then is left out.

use std::collections::BTreeMap;

use crate::error::Result;
use crate::model::Origin;
use crate::trace::{Change, EventSink, ObjectId, Trace};
use crate::traits::WalkStart;

const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;
const WEEK: i64 = 7 * DAY;
/// Long enough for replicas to come from one hour's level to another's.
const MAX_LEAD_IN: i64 = DAY;

impl Trace {
    /// Whether it lasts about a day or more, and so can show what each hour is like.
    pub fn has_every_hour(&self) -> bool {
        self.duration() >= DAY - HOUR
    }
}

/// When a sample opens, by the clock of its input trace.
#[derive(Debug, Clone, Copy)]
pub(super) struct Opening {
    pub time: i64,
    /// Whether the input itself has that time, so that all that happened before it is walked.
    is_inside: bool,
}

impl Opening {
    /// The first moment from the origin on that has the weekday and hour of `date`.
    pub fn new(input: &Trace, origin: Origin, date: Option<i64>) -> Self {
        let from = origin.time(input);
        match date {
            Some(date) if (from..input.end()).contains(&date) => Self { time: date, is_inside: true },
            Some(date) if input.has_every_hour() => {
                Self { time: from + (date - from).rem_euclid(WEEK), is_inside: false }
            }
            _ => Self { time: from, is_inside: false },
        }
    }

    /// Where the walk of the workloads begins. One with no memory has nothing to settle, and needs no lead-in.
    pub fn walk_start(self, at_origin: WalkStart, has_memory: impl FnOnce() -> bool) -> WalkStart {
        if self.is_inside || self.time == at_origin.time {
            return at_origin;
        }
        let lead_in = if has_memory() { MAX_LEAD_IN.min(self.time - at_origin.time) } else { 0 };
        WalkStart { time: self.time - lead_in, lead_in, ..at_origin }
    }
}

/// Folds all events up to a time into one opening, and passes the later ones on.
pub(super) struct LeadIn<'a, 'b> {
    sink: &'a mut EventSink<'b>,
    opens: i64,
    /// Each object's latest change. `None` once the opening has been sent.
    latest: Option<BTreeMap<ObjectId, Change>>,
}

impl<'a, 'b> LeadIn<'a, 'b> {
    pub fn new(opens: i64, sink: &'a mut EventSink<'b>) -> Self {
        Self { sink, opens, latest: Some(BTreeMap::new()) }
    }

    pub fn take(&mut self, time: i64, changes: &[Change]) -> Result<()> {
        if let Some(latest) = self.latest.as_mut().filter(|_| time <= self.opens) {
            latest.extend(changes.iter().map(|change| (change.object, Change { time: self.opens, ..change.clone() })));
            return Ok(());
        }
        self.send_opening()?;
        (self.sink)(time, changes)
    }

    /// Does nothing if it has been sent.
    pub fn send_opening(&mut self) -> Result<()> {
        let Some(latest) = self.latest.take() else { return Ok(()) };
        let live: Vec<Change> = latest.into_values().filter(|change| change.to.is_some()).collect();
        (self.sink)(self.opens, &live)
    }
}
