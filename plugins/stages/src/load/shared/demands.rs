//! The demand of each follower, as it was recorded and as a sample draws it.

use std::collections::BTreeMap;

use rayon::prelude::*;
use skx_core::summary::median;
use skx_core::{Backtest, DemandRecord, Demands, Load, Loads, ObjectId, Origin, Seed, StepSeries, Stream, WalkStart};

use super::grid::Grid;
use super::measured::{MeasuredFollower, shared_swings, zero_of};
use super::mixture::{DrawnLoad, Mixture};
use super::own_part::OwnPart;
use super::path::{Level, Path};
use super::recorded::RecordedLoad;
use super::regression::{MAX_DELAY, Regression};
use crate::load::growth::bent;
use crate::scale_down::ScaleDownWaits;

/// A demand is renewed this many times in each step of its load at most.
const RENEWALS_A_STEP: i64 = 4;
/// Replicas lag behind the demand that made them: by about a step of the load, and by this many seconds at most.
const MAX_LAG: i64 = 300;
/// The chance that a follower stays as far from its line as it is at the end. The input cannot say, so the odds are even.
const OFFSETS_LAST: f64 = 0.5;

pub struct Follower {
    pub workload: ObjectId,
    /// Its load's place among the loads, and how it follows that. With none, its demand is steady.
    fit: Option<(usize, Regression)>,
    own_part: OwnPart,
    /// By run.
    pub replicas: Vec<StepSeries<i64>>,
    measured: Option<MeasuredFollower>,
}

impl Follower {
    pub fn new(grid: &Grid<'_>, workload: ObjectId, fit: Option<(usize, Regression)>) -> Self {
        let replicas = grid.runs.iter().map(|run| run.of(workload).clone()).collect();
        Self { workload, fit, own_part: OwnPart::default(), replicas, measured: None }
    }

    pub fn fit_own_part(&mut self, grid: &Grid<'_>, loads: &[RecordedLoad], has_cycles: bool) {
        if let Some((load, fit)) = &self.fit {
            self.own_part = OwnPart::fit(grid, self.workload, fit, &loads[*load].paths, has_cycles);
        }
    }

    pub fn load(&self) -> Option<usize> {
        self.fit.as_ref().map(|(load, _)| *load)
    }

    /// `level` gives a load at a time, and `offset` is added to what that implies.
    fn replicas_at(&self, run: usize, time: i64, offset: f64, level: impl Fn(usize, i64) -> Level) -> f64 {
        match &self.fit {
            Some((load, fit)) => fit.replicas(level(*load, time - fit.delay()), self.own_part.cycles_at(time) + offset),
            None => self.replicas[run].at(time).unwrap_or(0) as f64,
        }
    }
}

pub struct SharedLoads {
    loads: Vec<RecordedLoad>,
    mixture: Mixture,
    /// By load, and then by workload.
    followers: Vec<Follower>,
    places: BTreeMap<ObjectId, usize>,
    /// By run, its first time on the grid and its end.
    spans: Vec<(i64, i64)>,
    step: i64,
    /// For how many seconds a demand holds, and how far ahead its load is read.
    holds: i64,
    ahead: i64,
    /// By follower, the scale-down window that its replicas have waited out, if an HPA will wait it out again.
    windows: Vec<i64>,
    /// The most steps by which any follower reads its load early or late.
    reach: usize,
    /// By load, the share of the variance of its measured followers' swings that they have in common.
    shared_swings: Vec<f64>,
}

impl SharedLoads {
    /// `gap` is the median time between two changes of a workload.
    pub fn new(
        grid: &Grid<'_>,
        (loads, mixture): (Vec<RecordedLoad>, Mixture),
        mut followers: Vec<Follower>,
        gap: i64,
        changes_load: bool,
    ) -> Self {
        followers.sort_by_key(|follower| (follower.load().unwrap_or(usize::MAX), follower.workload));
        let spans: Vec<(i64, i64)> =
            grid.times().iter().zip(grid.runs).map(|(times, run)| (times.first, run.trace().end())).collect();
        // Under another load, moves that were too small for a whole replica become steps, and an HPA has its own lag.
        let (holds, lag) = if changes_load { (0, 0) } else { (gap / 2, MAX_LAG.min(grid.step - grid.tick)) };
        let holds = (holds.clamp(grid.step / RENEWALS_A_STEP, grid.step) / grid.tick).max(1) * grid.tick;
        // A measured demand swings as often as it was read.
        let periods = followers.iter().filter_map(|own| grid.measured(own.workload)).map(|own| own.period as f64);
        let holds = median(periods).map_or(holds, |period| (period as i64).min(grid.step));
        for alike in followers.chunk_by_mut(|a, b| a.load() == b.load()) {
            let zero = zero_of(
                alike
                    .iter()
                    .filter(|own| grid.measured(own.workload).is_some())
                    .flat_map(|own| &own.fit)
                    .map(|(_, fit)| fit),
            );
            alike.par_iter_mut().for_each(|own| {
                let both = grid.measured(own.workload).zip(own.fit.as_ref());
                own.measured = both.map(|(measured, (load, fit))| {
                    MeasuredFollower::fit(
                        measured,
                        &own.replicas,
                        (fit, &own.own_part, &loads[*load].paths, zero),
                        &spans,
                        holds,
                    )
                });
            });
        }
        let ahead = (holds - grid.tick).max(0) / 2 + lag;
        let places = followers.iter().enumerate().map(|(place, follower)| (follower.workload, place)).collect();
        let waits = changes_load.then(|| ScaleDownWaits::of_runs(grid.runs));
        let window = |own: &Follower| {
            waits.as_ref().filter(|_| own.measured.is_none()).map_or(0, |waits| waits.of(own.workload.index()))
        };
        let windows: Vec<i64> = followers.iter().map(window).collect();
        let reach = (MAX_DELAY + 2 + windows.iter().max().unwrap_or(&0) / grid.step) as usize;
        let of_load = |load: usize| {
            let alike = followers.iter().filter(|own| own.load() == Some(load));
            shared_swings(&Vec::from_iter(alike.flat_map(|own| &own.measured)))
        };
        let shared_swings = (0..loads.len()).map(of_load).collect();
        Self { loads, mixture, followers, places, spans, step: grid.step, holds, ahead, windows, reach, shared_swings }
    }

    /// That of the follower at `place`, for the stretch from `since`. `level` gives a load at a time.
    fn demand(&self, place: usize, run: usize, since: i64, offset: f64, level: impl Fn(usize, i64) -> Level) -> f64 {
        let follower = &self.followers[place];
        let ahead = if follower.measured.is_some() { 0 } else { self.ahead };
        let at = |later: i64| follower.replicas_at(run, since + ahead + later, offset, &level);
        let (mut replicas, window) = (at(0), self.windows[place]);
        // Replicas fall a window after their demand did. A peak still counts, however short it is.
        if window > 0 && replicas <= at(-self.holds) {
            replicas = replicas.min(at(window));
        }
        (replicas - DemandRecord::ROUNDING).max(0.0)
    }
}

impl Loads for SharedLoads {
    fn list(&self) -> Vec<Load> {
        let load = |followers: &[Follower]| Load {
            description: followers[0]
                .load()
                .map_or("a steady demand".to_owned(), |load| self.loads[load].model.describe()),
            followers: followers.iter().map(|follower| follower.workload).collect(),
            is_traffic: false,
            probability: followers[0].load().map_or(1.0, |load| self.loads[load].probability),
        };
        self.followers.chunk_by(|a, b| a.load() == b.load()).map(load).collect()
    }

    fn recorded(&self, workload: ObjectId) -> Vec<DemandRecord> {
        let place = self.places[&workload];
        let follower = &self.followers[place];
        if let Some(measured) = &follower.measured {
            return measured.records.clone();
        }
        let record = |(run, &(first, end)): (usize, &(i64, i64))| {
            let level = |load: usize, time: i64| self.loads[load].paths[run].at(time);
            let times = (first..=if follower.fit.is_some() { end } else { first }).step_by(self.holds as usize);
            let demand = times.map(|time| (time, self.demand(place, run, time, 0.0, level))).collect();
            DemandRecord { replicas: follower.replicas[run].clone(), demand, end, measurement: None }
        };
        self.spans.iter().enumerate().map(record).collect()
    }

    fn draw(&self, start: &WalkStart, seed: Seed) -> Box<dyn Demands + '_> {
        let begin = |(index, load): (usize, &RecordedLoad)| {
            let recorded = &load.paths[start.trace];
            let known = if start.origin == Origin::LastState { recorded.load.len() } else { 1 };
            (
                recorded.part(0..known),
                self.mixture.draw(&load.model, index, start.trace, seed).in_stairs(load.least_move),
            )
        };
        Box::new(DrawnDemands {
            fitted: self,
            run: start.trace,
            paths: self.loads.iter().enumerate().map(begin).collect(),
            keeps_offsets: seed.derive("offsets", 0).stream().uniform() < OFFSETS_LAST,
            swings: (0..self.followers.len()).map(|place| (0.0, seed.derive("swings", place).stream())).collect(),
            shared: seed.derive("shared swings", 0).stream(),
        })
    }

    fn backtest(&self) -> Option<Backtest> {
        self.mixture.report()
    }
}

struct DrawnDemands<'a> {
    fitted: &'a SharedLoads,
    run: usize,
    /// By load: its steps around the present, and what draws the next.
    paths: Vec<(Path, DrawnLoad<'a>)>,
    /// The offsets of a group's members add up to nothing, so a sample keeps all of them or none.
    keeps_offsets: bool,
    /// By follower: where its swings are, and what draws them.
    swings: Vec<(f64, Stream)>,
    /// It draws the part of those that the followers of a load share.
    shared: Stream,
}

impl DrawnDemands<'_> {
    /// Draws the loads as far as any follower is ahead of `time`, and forgets what none is still behind.
    fn move_to(&mut self, time: i64) {
        let (step, reach) = (self.fitted.step, self.fitted.reach);
        while let Some(next) = self.paths.first().map(|(path, _)| path.load.last_time() + step)
            && next <= time + reach as i64 * step
        {
            let mut main = None;
            for ((path, future), load) in self.paths.iter_mut().zip(&self.fitted.loads) {
                let level = future.next(next) + load.per_main.zip(main).map_or(0.0, |(share, main)| share * main);
                main.get_or_insert(level);
                path.push(level);
                if path.load.len() > 8 * reach {
                    *path = path.part(path.load.len() - 3 * reach..path.load.len());
                }
            }
        }
    }
}

impl Demands for DrawnDemands<'_> {
    fn advance(&mut self, time: i64, demands: &mut [f64]) -> i64 {
        let SharedLoads { followers, spans, holds, ahead, .. } = self.fitted;
        let since = time - (time - spans[self.run].0).rem_euclid(*holds);
        self.move_to(since + ahead);
        // By load: the common surprise as far as it counts, and how far a follower's own does.
        let mix = |share: &f64| (share.sqrt() * self.shared.normal(), (1.0 - share).sqrt());
        let surprises = Vec::from_iter(self.fitted.shared_swings.iter().map(mix));
        for (place, demand) in demands.iter_mut().enumerate() {
            let offset = if self.keeps_offsets { followers[place].own_part.offset } else { 0.0 };
            *demand = self.fitted.demand(place, self.run, since, offset, |load, time| self.paths[load].0.at(time));
            if let Some((measured, load)) = followers[place].measured.as_ref().zip(followers[place].load()) {
                let ((state, stream), (common, own)) = (&mut self.swings[place], surprises[load]);
                *demand *= measured.swings.next(state, measured.kept, common + own * stream.normal());
            }
        }
        if followers.iter().any(|follower| follower.fit.is_some()) { since + holds } else { i64::MAX }
    }

    fn under_load(&self, follower: Option<usize>, demand: f64, factor: f64, doubt: f64) -> f64 {
        let measured = follower.and_then(|place| self.fitted.followers[place].measured.as_ref());
        let idle = measured.map_or(0.0, |own| own.idle).min(demand);
        idle + (demand - idle) * bent(factor, doubt)
    }
}
