//! The holes of a trace, and what a generator is shown in their place.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Change, Gauge, Hole, Measure, ObjectId, Spec, Trace};
use crate::calendar::{DAY, WEEK};
use crate::error::{Error, Result};
use crate::step_series::StepSeries;
use crate::summary::median;

/// A workload's level in a hole is set by this many moments before it.
const PROBES: i64 = 9;

impl Trace {
    /// In order, and apart from each other.
    pub fn holes(&self) -> &[Hole] {
        &self.holes
    }

    /// Whether `time` is in one of its holes.
    pub fn is_unknown(&self, time: i64) -> bool {
        self.holes.get(self.holes.partition_point(|hole| hole.until <= time)).is_some_and(|hole| hole.contains(time))
    }

    /// What lies outside the trace is left out, and holes that touch become one.
    pub fn add_holes(&mut self, holes: &[Hole]) {
        let inside = |hole: &Hole| Hole { from: hole.from.max(self.start), until: hole.until.min(self.end + 1) };
        self.holes.extend(Vec::from_iter(holes.iter().map(inside).filter(|hole| hole.from < hole.until)));
        self.holes.sort_unstable();
        self.holes.dedup_by(|next, hole| {
            let touches = next.from <= hole.until;
            hole.until = if touches { hole.until.max(next.until) } else { hole.until };
            touches
        });
    }

    /// The parts of its holes in order, each with the seconds to a recorded stretch that stands in for it: the nearest
    /// on the same weekday and hour, or else at the same hour, or else next to the hole. The past comes first.
    pub(crate) fn stand_ins(&self) -> Vec<(Hole, i64)> {
        let starts = [self.start].into_iter().chain(self.holes.iter().map(|hole| hole.until));
        let ends = self.holes.iter().map(|hole| hole.from).chain([self.end + 1]);
        let known: Vec<Hole> =
            starts.zip(ends).map(|(from, until)| Hole { from, until }).filter(|own| own.from < own.until).collect();
        let mut parts = Vec::new();
        for hole in &self.holes {
            let mut from = hole.from;
            while from < hole.until {
                // The least shift, in whole periods, that brings `from` into each known stretch.
                let by = |period: i64| {
                    let shift = |own: &Hole| match own.until <= from {
                        true => (own.until - 1 - from).div_euclid(period) * period,
                        false => -(from - own.from).div_euclid(period) * period,
                    };
                    let reached =
                        known.iter().map(|own| (shift(own), *own)).filter(|(by, own)| own.contains(from + by));
                    reached.min_by_key(|(shift, _)| (*shift > 0, shift.abs()))
                };
                let beside = || {
                    let longest = known.iter().max_by_key(|own| own.until - own.from)?;
                    Some((longest.from.max(longest.until - (hole.until - from)) - from, *longest))
                };
                let Some((shift, donor)) = by(WEEK).or_else(|| by(DAY)).or_else(beside) else { break };
                let until = hole.until.min(donor.until - shift);
                parts.push((Hole { from, until }, shift));
                from = until;
            }
        }
        parts
    }

    /// The trace that a generator learns from. It has nothing of what was in the holes. There, each workload scales as
    /// it did in the [stand-in](Self::stand_ins), and all else waits for the hole's end.
    pub fn with_holes_filled(mut self) -> Result<Self> {
        let known: i64 = self.duration() + 1 - self.holes.iter().map(|hole| hole.until - hole.from).sum::<i64>();
        if self.holes.is_empty() {
            return Ok(self);
        } else if 10 * known < self.duration() || known == 0 {
            return Err(Error::Input(
                "over nine tenths of a recording are holes or are excluded; use `skx cut`".into(),
            ));
        }
        let parts = self.stand_ins();
        self.changes = self.known_changes().into();
        let replicas = self.histories(Measure::Replicas);
        let mut fillings = Vec::new();
        for (workload, _) in self.catalog.workloads() {
            let own = &replicas[workload.index()];
            for &(part, shift) in &parts {
                let lift = self.level_difference(own, part, shift);
                let lifted = |count: i64| if count == 0 { 0 } else { (count + lift).max(1) as u32 };
                fillings.extend(moved(own, part, shift).map(|(time, count)| (time, workload, lifted(count))));
                let is_last = !self.is_unknown(part.until) && part.until <= self.end;
                fillings
                    .extend(own.at(part.until).filter(|_| is_last).map(|count| (part.until, workload, count as u32)));
            }
        }
        fillings.sort_by_key(|(time, ..)| *time);
        self.changes = self.with_fillings(fillings).into();
        let gauges = self.gauges.iter().map(|(workload, gauge)| {
            (*workload, Gauge { utilization: self.filled(&gauge.utilization, &parts), ..Gauge::default() })
        });
        self.gauges = Arc::new(gauges.collect());
        self.window(self.start, self.end)
    }

    /// By how much a workload was larger before the hole than it was `shift` seconds from then. Without that, one that
    /// has grown would jump at both ends of the hole.
    fn level_difference(&self, replicas: &StepSeries<i64>, part: Hole, shift: i64) -> i64 {
        let hole = self.holes.iter().find(|hole| hole.contains(part.from)).unwrap_or(&part);
        let reach = (hole.until - hole.from).min(DAY);
        let known =
            |time: i64| replicas.at(time).filter(|_| (self.start..=self.end).contains(&time) && !self.is_unknown(time));
        let times = (0..PROBES).map(|probe| hole.from - 1 - reach * probe / PROBES);
        median(times.filter_map(|time| Some((known(time)? - known(time + shift)?) as f64))).unwrap_or(0.0) as i64
    }

    /// Those inside a hole come at its end, or at the start if the trace opens in it. Jobs and Pods that arrived in one
    /// are left out.
    fn known_changes(&self) -> Vec<Change> {
        let (mut changes, mut unknown_arrivals) = (Vec::new(), HashSet::new());
        for (before, change) in self.transitions() {
            let hole = self.holes.iter().find(|hole| hole.contains(change.time));
            if before.is_none() && self.catalog.key(change.object).is_job_or_pod() {
                match hole {
                    Some(_) => unknown_arrivals.insert(change.object),
                    None => unknown_arrivals.remove(&change.object),
                };
            }
            let time = hole.map_or(change.time, |hole| if hole.from == self.start { hole.from } else { hole.until });
            if time <= self.end && !unknown_arrivals.contains(&change.object) {
                changes.push(Change { time, ..change.clone() });
            }
        }
        changes
    }

    /// Its changes, with those that set the replicas of a workload that exists. `fillings` are in time order.
    fn with_fillings(&self, fillings: Vec<(i64, ObjectId, u32)>) -> Vec<Change> {
        let (mut live, mut merged) = (vec![None::<Spec>; self.catalog.objects().len()], Vec::new());
        let mut recorded = self.changes.iter().peekable();
        for (time, object, replicas) in fillings {
            while let Some(change) = recorded.next_if(|change| change.time <= time) {
                live[change.object.index()].clone_from(&change.to);
                merged.push(change.clone());
            }
            if let Some(spec) = &live[object.index()] {
                merged.push(Change { time, object, to: Some(Spec { replicas, ..spec.clone() }) });
            }
        }
        merged.extend(recorded.cloned());
        merged
    }

    fn filled(&self, series: &StepSeries<f64>, parts: &[(Hole, i64)]) -> StepSeries<f64> {
        let mut points: Vec<_> = series.points().iter().copied().filter(|(time, _)| !self.is_unknown(*time)).collect();
        points.extend(self.holes.iter().filter_map(|hole| Some((hole.until, *series.get(hole.until)?))));
        points.extend(parts.iter().flat_map(|&(part, shift)| moved(series, part, shift)));
        points.sort_by_key(|(time, _)| *time);
        points.into_iter().collect()
    }
}

/// The points of `series` that are `shift` seconds from `part`, moved into it.
fn moved<T: Copy>(series: &StepSeries<T>, part: Hole, shift: i64) -> impl Iterator<Item = (i64, T)> {
    let later = series.after(part.from + shift).iter().map(move |&(time, value)| (time - shift, value));
    let first = series.at(part.from + shift).map(|value| (part.from, value));
    first.into_iter().chain(later.take_while(move |(time, _)| *time < part.until))
}
