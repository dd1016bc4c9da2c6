//! Deals the samples among the forecasters, and draws each load of a sample.

use std::sync::Arc;

use skx_core::calendar::Timezone;
use skx_core::{Backtest, Forecaster, Seed};

use super::backtest::{Candidate, Outcome, backtest};
use super::grid::Grid;
use super::model::{Decomposition, Future};
use super::widening::Widening;

pub struct Mixture {
    forecasters: Vec<Arc<dyn Forecaster>>,
    /// With none, the first forecaster draws all samples.
    outcome: Option<Outcome>,
    timezone: Timezone,
}

impl Mixture {
    pub fn weigh<'a>(
        grid: &Grid<'_>,
        loads: impl Iterator<Item = &'a Decomposition>,
        forecasters: &[Arc<dyn Forecaster>],
    ) -> Self {
        let outcome = backtest(grid, loads.collect(), forecasters);
        Self { forecasters: forecasters.to_vec(), outcome, timezone: grid.timezone().clone() }
    }

    pub fn report(&self) -> Option<Backtest> {
        let Outcome { candidates, shares, lean } = self.outcome.as_ref()?;
        let share_of = |counts: &dyn Fn(&Candidate) -> bool| -> f64 {
            candidates.iter().zip(shares).filter(|(own, _)| counts(own)).map(|(_, share)| share).sum()
        };
        let names = Vec::from_iter(self.forecasters.iter().map(|own| own.typetag_name()));
        // One that is listed with several settings is named once.
        let firsts = names.iter().enumerate().filter(|(place, name)| !names[..*place].contains(name));
        let named = |name: &str| (name.to_owned(), share_of(&|candidate| names[candidate.forecaster] == name));
        Some(Backtest {
            shares: firsts.map(|(_, name)| named(name)).collect(),
            alone: candidates.iter().any(|own| own.is_alone).then(|| share_of(&|own| own.is_alone)),
            width: Widening::width(*lean),
        })
    }

    /// The load at `place`, in a sample that sets out from `run`. All loads of a sample have one forecaster.
    pub fn draw(&self, model: &Decomposition, place: usize, run: usize, sample: Seed) -> DrawnLoad<'_> {
        let future = |seed: Seed| {
            let deal = |own: &Outcome| {
                Some(own.candidates[seed.derive("deal", 0).stream().choose(own.shares.iter().copied())?])
            };
            let Candidate { forecaster, is_alone } = self.outcome.as_ref().and_then(deal).unwrap_or_default();
            Future::new(model.draw_cycles(run, is_alone, place, seed), &*self.forecasters[forecaster], seed)
        };
        let lean = self.outcome.as_ref().map(|own| own.lean).filter(|lean| *lean != 0.0);
        let lasting_dip = model.dip.filter(|dip| sample.derive("dip", 0).stream().uniform() < dip.chance);
        DrawnLoad {
            future: future(sample),
            other: lean.map(|lean| (future(sample.derive("other", 0)), Widening::new(lean, &model.recorded))),
            bounds: model.bounds(),
            factor: lasting_dip.map_or(1.0, |dip| dip.factor),
            timezone: &self.timezone,
            held: model.present(run),
            least_move: 0.0,
        }
    }
}

/// One load in one sample, which is drawn step by step.
pub struct DrawnLoad<'a> {
    future: Future<'a>,
    /// Another future, which sets the width of the band.
    other: Option<(Future<'a>, Widening)>,
    bounds: (f64, f64),
    factor: f64,
    /// It stays where it is until it would move by the least.
    held: f64,
    least_move: f64,
    timezone: &'a Timezone,
}

impl DrawnLoad<'_> {
    /// The same load, which holds still until it has this move to make.
    pub fn in_stairs(self, least_move: f64) -> Self {
        Self { least_move, ..self }
    }

    /// The load at `time`, which is a step after that of the last call.
    pub fn next(&mut self, time: i64) -> f64 {
        let local = self.timezone.local(time);
        let own = self.future.next(local);
        let load = self.other.as_mut().map_or(own, |(other, widening)| widening.next(own, other.next(local)));
        let load = self.factor * load.clamp(self.bounds.0, self.bounds.1);
        if (load - self.held).abs() >= self.least_move {
            self.held = load;
        }
        self.held
    }
}
