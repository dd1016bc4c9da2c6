//! Merges the chain's changes, the background and the autoscalers into one event a second.

use std::collections::BTreeMap;

use super::autoscaling::Autoscaling;
use crate::error::Result;
use crate::model::Origin;
use crate::trace::{Change, Ending, EventSink, ObjectId};
use crate::traits::WalkStart;

pub(super) struct Timeline<'a, 'b> {
    sink: &'a mut EventSink<'b>,
    background: &'a [Change],
    autoscaling: Autoscaling<'a>,
    opening: WalkStart,
    /// Until the sample opens: each object's latest change.
    lead_in: BTreeMap<ObjectId, Change>,
    now: i64,
    /// Those of this second.
    pub changes: Vec<Change>,
    events: u64,
    /// By object, a workload's replicas. Then their total, and the highest that has been.
    replicas: Vec<Option<u32>>,
    total: i64,
    peak: i64,
    last_event: i64,
    /// The most events, and the longest wait for one. The trace is over at either.
    limits: Option<(u64, i64)>,
    is_over: bool,
    end: i64,
}

impl<'a, 'b> Timeline<'a, 'b> {
    /// It begins at `now`, and leaves out what happens before the `opening`.
    pub fn new(
        sink: &'a mut EventSink<'b>,
        background: &'a [Change],
        autoscaling: Autoscaling<'a>,
        (now, opening): (i64, WalkStart),
        limits: Option<(u64, i64)>,
    ) -> Self {
        let replicas = autoscaling.catalog().objects().map(|(_, key)| key.is_workload().then_some(0)).collect();
        Self {
            sink,
            background,
            autoscaling,
            opening,
            lead_in: BTreeMap::new(),
            now,
            changes: Vec::new(),
            events: 0,
            replicas,
            total: 0,
            peak: 0,
            last_event: opening.time,
            limits,
            is_over: false,
            end: opening.end,
        }
    }

    pub fn now(&self) -> i64 {
        self.now
    }

    /// Moves to `time`, through all that happens before it. Says whether the trace lasts that long.
    pub fn advance(&mut self, time: i64) -> Result<bool> {
        while self.now < time && !self.is_over {
            self.close_second()?;
            let of_background = self.background.first().map_or(i64::MAX, |change| change.time);
            let opens = if self.now < self.opening.time { self.opening.time } else { i64::MAX };
            let is_silent = self.limits.is_some_and(|(_, patience)| self.now - self.last_event > patience);
            let of_autoscalers = if is_silent { i64::MAX } else { self.autoscaling.next_due() };
            self.now = time.min(of_background).min(opens).min(of_autoscalers);
            self.is_over |= self.now > self.end;
            let due = self.background.iter().take_while(|change| change.time <= self.now).count();
            self.changes.extend_from_slice(&self.background[..due]);
            self.background = &self.background[due..];
        }
        Ok(!self.is_over)
    }

    fn close_second(&mut self) -> Result<()> {
        let Self { now, opening, .. } = *self;
        // A continuation opens as the recording ended.
        self.autoscaling.run(now, now == opening.time && opening.origin == Origin::LastState, &mut self.changes)?;
        if now <= opening.time {
            let moved = self.changes.drain(..).map(|change| (change.object, Change { time: opening.time, ..change }));
            self.lead_in.extend(moved);
            if now == opening.time {
                let latest = std::mem::take(&mut self.lead_in).into_values();
                self.changes.extend(latest.filter(|change| change.to.is_some()));
                self.send()?;
            }
        } else if !self.changes.is_empty() {
            if self.limits.is_some_and(|(max_events, _)| self.events == max_events) {
                // The last state lasts as long as it would have.
                (self.end, self.is_over) = (now, true);
                return Ok(());
            }
            (self.events, self.last_event) = (self.events + 1, now);
            self.send()?;
        }
        Ok(())
    }

    fn send(&mut self) -> Result<()> {
        (self.sink)(self.now, &self.changes)?;
        for change in self.changes.drain(..) {
            if let Some(Some(replicas)) = self.replicas.get_mut(change.object.index()) {
                let before = std::mem::replace(replicas, change.to.map_or(0, |spec| spec.replicas));
                self.total += i64::from(*replicas) - i64::from(before);
            }
        }
        self.peak = self.peak.max(self.total);
        Ok(())
    }

    /// Runs to the end.
    pub fn finish(mut self) -> Result<Ending> {
        self.advance(i64::MAX)?;
        // With nothing left to happen, a trace that counts events ends just after its last.
        let ran_dry = self.limits.is_some() && self.end == self.opening.end;
        let end = if ran_dry { self.last_event + 1 } else { self.end };
        Ok(Ending { events: self.events, peak_replicas: self.peak, ..self.autoscaling.finish(end) })
    }
}
