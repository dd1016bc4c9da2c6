//! Workloads that share a fixed budget of replicas: one grows only as others shrink.

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicI64, Ordering};

use crate::runs::Run;

/// The total must move less than this share of what independent workloads would move it, in variance.
const MAX_VARIANCE_SHARE: f64 = 0.4;
/// With fewer changes, moves may cancel out by chance.
const MIN_CHANGES: usize = 30;
/// Moves are measured between this many even times of each run.
const TIMES: i64 = 32;
/// The total may fall below its recorded least by this many large steps. With less, too many changes are refused.
const STEPS_OF_ROOM: i64 = 2;

/// The range that the total of replicas keeps to.
#[derive(Debug, Clone, Copy)]
pub struct Budget {
    fewest: i64,
    most: i64,
    /// Of the input. With `--scale` the budget grows as the workloads do.
    workloads: i64,
}

fn total(run: &Run<'_>, time: i64) -> i64 {
    run.replicas.iter().filter_map(|replicas| replicas.at(time)).sum()
}

impl Budget {
    pub fn find(runs: &[Run<'_>], workloads: usize) -> Option<Self> {
        let (mut together, mut apart, mut totals, mut steps) = (0.0, 0.0, Vec::new(), Vec::new());
        for run in runs {
            // The first stretch is left out, since a cluster often begins by filling up.
            let time = |index: i64| run.trace().start() + run.trace().duration() * index / TIMES;
            for (from, to) in (2..TIMES).map(|index| (time(index), time(index + 1))) {
                let moves = || run.replicas.iter().filter_map(|own| Some((own.at(to)? - own.at(from)?) as f64));
                together += moves().sum::<f64>().powi(2);
                apart += moves().map(|moved| moved * moved).sum::<f64>();
                totals.push(total(run, to));
            }
            steps.extend(run.replicas.iter().flat_map(|own| own.steps()).map(|(_, step)| step.abs()));
        }
        if steps.len() < MIN_CHANGES || together >= MAX_VARIANCE_SHARE * apart {
            return None;
        }
        // Workloads move one at a time, so one must be able to give replicas up before another takes them.
        steps.sort_unstable();
        Some(Self {
            fewest: totals.iter().min()? - STEPS_OF_ROOM * steps[steps.len() * 9 / 10],
            most: *totals.iter().max()?,
            workloads: workloads as i64,
        })
    }
}

/// The total in one walk, with the changes that its scopes have decided on.
pub struct RunningTotal {
    budget: Budget,
    total: AtomicI64,
    /// How many workloads have joined.
    joined: AtomicI64,
}

impl RunningTotal {
    pub fn new(budget: Budget) -> Self {
        Self { budget, total: 0.into(), joined: 0.into() }
    }

    pub fn join(&self, replicas: i64) {
        self.joined.fetch_add(1, Ordering::Relaxed);
        self.add(replicas);
    }

    pub fn add(&self, step: i64) {
        self.total.fetch_add(step, Ordering::Relaxed);
    }

    /// The steps that the budget has room for.
    pub fn room(&self) -> RangeInclusive<i64> {
        let (total, joined) = (self.total.load(Ordering::Relaxed), self.joined.load(Ordering::Relaxed));
        let [fewest, most] =
            [self.budget.fewest, self.budget.most].map(|bound| bound * joined / self.budget.workloads - total);
        fewest.min(0)..=most.max(0)
    }
}
