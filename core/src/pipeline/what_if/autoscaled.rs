//! All workloads in one sample of a scenario. It takes the walk's events, and sends on what the autoscalers make of them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::follower::{Follower, Luck};
use super::plan::{Curves, WhatIf};
use crate::error::Result;
use crate::random::Seed;
use crate::trace::{Change, Ending, EventSink, ObjectId};
use crate::traits::{Statistics, WalkStart};

pub struct Autoscaled<'a, 'b> {
    sink: &'a mut EventSink<'b>,
    start: WalkStart,
    /// By object of the output. Other objects pass through.
    followers: Vec<Option<Follower<'a>>>,
    /// When each next looks at its load. An entry is void if the follower has since planned otherwise.
    looks: BinaryHeap<Reverse<(i64, ObjectId)>>,
    events: u64,
    replicas: i64,
    peak_replicas: i64,
}

impl<'a, 'b> Autoscaled<'a, 'b> {
    /// `copies` has each workload of the output, and then the one of the input that it stands for.
    pub fn new(
        (what_if, curves): (&'a WhatIf, &'a [Curves]),
        copies: impl Iterator<Item = (ObjectId, ObjectId)>,
        statistics: &'a dyn Statistics,
        start: WalkStart,
        seed: Seed,
        sink: &'a mut EventSink<'b>,
    ) -> Self {
        let (mut followers, mut stream) = (Vec::new(), seed.stream());
        // One for all, since errors that were drawn apart would cancel out in the total.
        let offset = stream.normal();
        for (copy, original) in copies {
            let Some(plan) = &what_if.workloads[original.index()] else { continue };
            let curves = &curves[what_if.list_of[original.index()]];
            let load = if plan.calibration.is_some() { &curves.traffic } else { &curves.factor };
            let luck = Luck { last_replica: 1.0 - stream.uniform(), offset };
            followers.resize_with(followers.len().max(copy.index() + 1), || None);
            followers[copy.index()] = Some(Follower::new(original, plan, load, statistics, start, luck));
        }
        Self { sink, start, followers, looks: BinaryHeap::new(), events: 0, replicas: 0, peak_replicas: 0 }
    }

    /// Takes one second of the walk.
    pub fn take(&mut self, time: i64, walked: &[Change]) -> Result<()> {
        self.run_until(time - 1)?;
        self.run_second(time, walked)
    }

    /// Runs to the end of the walk, and corrects what is said of it.
    pub fn finish(mut self, mut ending: Ending) -> Result<Ending> {
        self.run_until(ending.end)?;
        let capped = self.followers.iter().flatten().filter(|follower| follower.was_capped);
        ending.at_autoscaler_max = capped.map(|follower| follower.original).collect();
        (ending.events, ending.peak_replicas) = (self.events, Some(self.peak_replicas));
        Ok(ending)
    }

    fn run_until(&mut self, end: i64) -> Result<()> {
        while let Some(&Reverse((time, _))) = self.looks.peek().filter(|Reverse((time, _))| *time <= end) {
            self.run_second(time, &[])?;
        }
        Ok(())
    }

    fn run_second(&mut self, time: i64, walked: &[Change]) -> Result<()> {
        let mut changes = Vec::new();
        for change in walked {
            if self.followers.get(change.object.index()).is_some_and(Option::is_some) {
                changes.extend(self.update(change.object, time, |follower| {
                    follower.take(time, change.to.clone());
                    if follower.next_look == Some(time) {
                        follower.look(time);
                    }
                }));
            } else {
                changes.push(change.clone());
            }
        }
        while let Some(&Reverse((_, workload))) = self.looks.peek().filter(|Reverse((due, _))| *due == time) {
            self.looks.pop();
            changes.extend(self.update(workload, time, |follower| {
                if follower.next_look == Some(time) {
                    follower.look(time);
                }
            }));
        }
        self.peak_replicas = self.peak_replicas.max(self.replicas);
        if changes.is_empty() && time > self.start.time {
            return Ok(());
        }
        self.events += u64::from(time > self.start.time);
        (self.sink)(time, &changes)
    }

    /// Lets a workload act, and gives its change, if it made one.
    fn update(&mut self, object: ObjectId, time: i64, act: impl FnOnce(&mut Follower<'a>)) -> Option<Change> {
        let follower = self.followers[object.index()].as_mut()?;
        let (shown, replicas, next_look) = (follower.shown.clone(), follower.replicas(), follower.next_look);
        act(follower);
        self.replicas += i64::from(follower.replicas()) - i64::from(replicas);
        if follower.next_look != next_look {
            self.looks.extend(follower.next_look.map(|due| Reverse((due, object))));
        }
        (follower.shown != shown).then(|| Change { time, object, to: follower.shown.clone() })
    }
}
