//! Workloads that share a budget of replicas: one grows only as others shrink.
//!
//! Their total is a load like any other, though it hardly moves. Within it they trade replicas as they did at recorded
//! moments that were like the present one.

use std::collections::BTreeMap;

use skx_core::calendar::DAY;
use skx_core::summary::{mean, median};
use skx_core::{Backtest, DemandRecord, Demands, Load, Loads, ObjectId, Seed, Stream, WalkStart};

use super::grid::Grid;
use super::mixture::{DrawnLoad, Mixture};
use super::model::Decomposition;
use super::options::Shared;
use super::recorded::totals;
use crate::grid_series::GridSeries;
use crate::load::growth::bent;
use crate::runs::{Run, fewest_replicas, sat_at_maximum};

/// Moves are measured between this many even times of each run, and a quarter as many must have any.
const TIMES: i64 = 64;
/// The square of the total's move over the sum of the workloads' squares, if they are independent and in a budget.
/// It is a median so that a dip now and then does not hide a budget.
const INDEPENDENT_SHARE: f64 = 0.45;
const MAX_SHARE: f64 = 0.15;
/// With fewer changes, moves may cancel out by chance.
const MIN_CHANGES: usize = 30;
/// A trade is the best of this many recorded ones, or as often the one that followed the last.
const CANDIDATES: usize = 8;

pub fn has_budget(runs: &[Run<'_>]) -> bool {
    let changes: usize = runs.iter().flat_map(|run| &run.replicas).map(|own| own.changes()).sum();
    let cancel_out = || median_share(runs, |duration| duration / TIMES).is_some_and(|share| share < MAX_SHARE);
    // So do the days of regions around the world, but those have nothing to trade from one day to the next.
    let only_by_the_clock = || median_share(runs, |_| DAY).is_some_and(|share| share > INDEPENDENT_SHARE);
    changes >= MIN_CHANGES && cancel_out() && !only_by_the_clock()
}

/// Of the moves over a `lag`, which is given a run's duration. `None` if too few have any.
fn median_share(runs: &[Run<'_>], lag: impl Fn(i64) -> i64) -> Option<f64> {
    let mut shares = Vec::new();
    for run in runs {
        let (trace, lag) = (run.trace(), lag(run.trace().duration()));
        let times = (0..TIMES).map(|index| trace.start() + trace.duration() * index / TIMES);
        for from in times.filter(|from| from + lag <= trace.end()) {
            let moves = || run.replicas.iter().filter_map(|own| Some((own.at(from + lag)? - own.at(from)?) as f64));
            let apart: f64 = moves().map(|moved| moved * moved).sum();
            shares.extend((apart > 0.0).then(|| moves().sum::<f64>().powi(2) / apart));
        }
    }
    if shares.len() as i64 >= TIMES / 4 { median(shares) } else { None }
}

struct Member {
    workload: ObjectId,
    /// By run.
    records: Vec<DemandRecord>,
    fewest: i64,
    most: i64,
    usual_step: f64,
}

/// The changes of one recorded second.
struct Trade {
    time: i64,
    /// The seconds until the next.
    wait: i64,
    /// By how much the total was below its load before it.
    slack: f64,
    /// Each member's place, its replicas before, and its step.
    steps: Vec<(usize, i64, i64)>,
}

pub struct Budget {
    total: Decomposition,
    mixture: Mixture,
    members: Vec<Member>,
    /// Run by run.
    trades: Vec<Trade>,
    /// How far the total usually is from its load, since one workload may give before another takes.
    tolerance: i64,
    /// By run, its total.
    recorded: Vec<GridSeries>,
    tick: i64,
}

impl Budget {
    pub fn fit(grid: &Grid<'_>, workloads: &[ObjectId], options: &Shared) -> Self {
        let recorded = totals(grid, &Vec::from_iter(workloads.iter().map(|workload| (*workload, 1.0))));
        let total = Decomposition::learn(grid, &recorded, options);
        let trades: Vec<Trade> =
            (0..recorded.len()).flat_map(|run| trades(grid, run, workloads, &recorded[run])).collect();
        Self {
            mixture: Mixture::weigh(grid, [&total].into_iter(), &options.forecasters),
            members: workloads.iter().map(|workload| Member::new(grid.runs, *workload)).collect(),
            tolerance: (2.0 * median(trades.iter().map(|trade| trade.slack.abs())).unwrap_or(0.0)) as i64,
            tick: grid.tick,
            total,
            trades,
            recorded,
        }
    }
}

impl Member {
    fn new(runs: &[Run<'_>], workload: ObjectId) -> Self {
        let record = |run: &Run<'_>| DemandRecord::of_replicas(run.of(workload).clone(), run.trace().end());
        let records: Vec<DemandRecord> = runs.iter().map(record).collect();
        let levels = || records.iter().flat_map(|own| own.replicas.values());
        let (low, high) = (levels().min().unwrap_or(0), levels().max().unwrap_or(0));
        Self {
            workload,
            fewest: fewest_replicas(runs, workload).max(low - (high - low) / 4),
            most: sat_at_maximum(records.iter().map(|own| (&own.replicas, own.end))).unwrap_or(high + (high - low) / 4),
            usual_step: mean(records.iter().flat_map(|own| own.replicas.sizes()).map(|size| size.abs() as f64)),
            records,
        }
    }
}

fn trades(grid: &Grid<'_>, run: usize, workloads: &[ObjectId], load: &GridSeries) -> Vec<Trade> {
    let mut by_time = BTreeMap::<i64, Vec<_>>::new();
    for (place, workload) in workloads.iter().enumerate() {
        for pair in grid.runs[run].of(*workload).points().windows(2) {
            by_time.entry(pair[1].0).or_default().push((place, pair[0].1, pair[1].1 - pair[0].1));
        }
    }
    let ends = Vec::from_iter(by_time.keys().copied().skip(1).chain([load.last_time()]));
    let trade = |((time, steps), end): ((i64, _), i64)| {
        let total: f64 = workloads.iter().map(|workload| grid.replicas_at(run, *workload, time - 1)).sum();
        Trade { time, wait: (end - time).max(grid.tick), slack: load.at(time) - total, steps }
    };
    by_time.into_iter().zip(ends).map(trade).collect()
}

impl Loads for Budget {
    fn list(&self) -> Vec<Load> {
        let followers = self.members.iter().map(|member| member.workload).collect();
        vec![Load {
            description: "a shared budget of replicas".to_owned(),
            followers,
            is_traffic: false,
            probability: 1.0,
        }]
    }

    fn recorded(&self, follower: ObjectId) -> Vec<DemandRecord> {
        self.members.iter().find(|member| member.workload == follower).map_or(Vec::new(), |own| own.records.clone())
    }

    fn draw(&self, start: &WalkStart, seed: Seed) -> Box<dyn Demands + '_> {
        let recorded = &self.recorded[start.trace];
        let from = if start.origin == skx_core::Origin::LastState { recorded.last_time() } else { recorded.first };
        let opening = |member: &Member| member.records[start.trace].replicas.at(from).unwrap_or(0);
        Box::new(Trading {
            budget: self,
            load: self.mixture.draw(&self.total, 0, start.trace, seed).in_stairs(self.total.least_move()),
            target: (from, recorded.at(from)),
            replicas: self.members.iter().map(opening).collect(),
            last: None,
            due: from + (start.time - from) / self.tick * self.tick + self.tick,
            stream: seed.derive("trades", 0).stream(),
        })
    }

    fn backtest(&self) -> Option<Backtest> {
        self.mixture.report()
    }
}

/// The demands of one sample.
struct Trading<'a> {
    budget: &'a Budget,
    load: DrawnLoad<'a>,
    /// The latest step of the load, and its value.
    target: (i64, f64),
    /// By member.
    replicas: Vec<i64>,
    /// The place of the last trade, and when the next is made.
    last: Option<usize>,
    due: i64,
    stream: Stream,
}

impl Trading<'_> {
    fn slack(&self) -> f64 {
        self.target.1 - self.replicas.iter().sum::<i64>() as f64
    }

    /// Any trade, but from the present time of day if the input shows that.
    fn candidate(&mut self) -> usize {
        let (trades, any) = (&self.budget.trades, self.stream.below(self.budget.trades.len()));
        let [only] = &self.budget.recorded[..] else { return any };
        let time = trades[any].time - (trades[any].time - self.due).rem_euclid(DAY)
            + self.stream.below(only.step as usize) as i64;
        let is_usable = only.duration() >= (2 * DAY) as f64 && time > only.first;
        if is_usable { trades.partition_point(|trade| trade.time < time).min(trades.len() - 1) } else { any }
    }

    /// How unlike the present a trade's moment was, in steps.
    fn distance(&self, trade: &Trade) -> f64 {
        let slack_apart = (trade.slack - self.slack()).abs();
        mean(trade.steps.iter().map(|&(place, before, _)| {
            ((self.replicas[place] - before).abs() as f64 + slack_apart) / self.budget.members[place].usual_step
        }))
    }

    fn trade(&mut self) {
        let Budget { trades, members, .. } = self.budget;
        let following = self.last.map(|last| last + 1).filter(|next| *next < trades.len() && self.stream.below(2) == 0);
        let chosen = following.unwrap_or_else(|| {
            let candidates = [(); CANDIDATES].map(|()| self.candidate()).map(|own| (self.distance(&trades[own]), own));
            candidates.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).map_or(0, |(_, own)| own)
        });
        for &(place, _, step) in &trades[chosen].steps {
            self.replicas[place] = (self.replicas[place] + step).clamp(members[place].fewest, members[place].most);
        }
        (self.last, self.due) = (Some(chosen), self.due + trades[chosen].wait);
    }

    /// Brings the total within its tolerance of the load. Members give or take by how much room they have.
    fn settle(&mut self) {
        let Budget { members, tolerance, .. } = self.budget;
        let slack = self.slack().round() as i64;
        let mut owed = slack - slack.clamp(-tolerance, *tolerance);
        while owed != 0 {
            let room = |place: usize| if owed > 0 { members[place].most } else { members[place].fewest } - self.replicas[place];
            let Some(place) = self.stream.choose((0..members.len()).map(|place| (room(place) * owed.signum()) as f64))
            else {
                return;
            };
            let step = owed.signum() * owed.abs().min(room(place).abs());
            (self.replicas[place], owed) = (self.replicas[place] + step, owed - step);
        }
    }
}

impl Demands for Trading<'_> {
    fn advance(&mut self, time: i64, demands: &mut [f64]) -> i64 {
        let step = self.budget.recorded[0].step;
        while self.target.0 + step <= time {
            self.target = (self.target.0 + step, self.load.next(self.target.0 + step));
        }
        if time >= self.due {
            self.trade();
            self.settle();
        }
        for (demand, replicas) in demands.iter_mut().zip(&self.replicas) {
            *demand = (*replicas as f64 - DemandRecord::ROUNDING).max(0.0);
        }
        self.due
    }

    fn under_load(&self, _: Option<usize>, demand: f64, factor: f64, doubt: f64) -> f64 {
        demand * bent(factor, doubt)
    }
}
