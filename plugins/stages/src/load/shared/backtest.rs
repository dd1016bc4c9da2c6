//! Has each forecaster continue parts of the input, and weighs them by how near they came to what followed.

use std::sync::Arc;

use rayon::prelude::*;
use skx_core::summary::{SAMPLES_FOR_A_BAND, crps, mean, sorted};
use skx_core::{Forecaster, Origin, Seed};

use super::grid::Grid;
use super::model::{Decomposition, Future};
use super::widening::Widening;
use crate::grid_series::{GridSeries, dot, standard_deviation};

/// The shares of a run from which it is continued.
const CUTS: [f64; 6] = [0.4, 0.5, 0.6, 0.7, 0.8, 0.9];
/// A weight is an error to the power of minus this. Leans differ far less than candidates do.
const CANDIDATE_POWER: f64 = 3.0;
const LEAN_POWER: f64 = 20.0;
/// This share of the loads' standard deviation is added to each error, or a stretch in which nothing moved would decide all.
const NEGLIGIBLE: f64 = 0.01;
/// The leans that are tried. They multiply the band's slow part by 0.7 to 1.6.
const LEANS: [f64; 5] = [-0.5, -0.25, 0.0, 0.25, 0.5];
/// These bound the cost: the most loads, cases and steps that are tried. The steps are two weeks of hours.
const MAX_LOADS: usize = 4;
const MAX_CASES: usize = 6;
const MAX_STEPS: usize = 336;
/// With fewer steps before a cut, no forecaster has anything to go by.
const MIN_STEPS: usize = 8;

/// A way to draw a sample's loads.
#[derive(Clone, Copy, Default)]
pub struct Candidate {
    /// Its place among the forecasters.
    pub forecaster: usize,
    /// Whether it leaves out the other runs, which mislead if each had a load of its own.
    pub is_alone: bool,
}

pub struct Outcome {
    pub candidates: Vec<Candidate>,
    /// By candidate, its share of the samples.
    pub shares: Vec<f64>,
    /// See [`Widening`].
    pub lean: f64,
}

/// A run that is continued after so many steps.
#[derive(Clone, Copy)]
struct Case {
    run: usize,
    known: usize,
    /// Whether the other runs are known beyond that, as they will be for the samples.
    has_whole_runs: bool,
}

/// One load in one case.
struct Trial {
    /// By step. `None` in a hole.
    truth: Vec<Option<f64>>,
    /// By candidate, sample and step.
    futures: Vec<Vec<Vec<f64>>>,
    bounds: (f64, f64),
    recorded: Vec<GridSeries>,
    /// It is not if its tail is all holes, or if it lacks the cycle that the input has: the forecasters then had another job.
    is_telling: bool,
}

/// `None` for a new trace, which forecasts nothing, and where the input is too short or too still to tell.
pub fn backtest(
    grid: &Grid<'_>,
    mut loads: Vec<&Decomposition>,
    forecasters: &[Arc<dyn Forecaster>],
) -> Option<Outcome> {
    if grid.origin == Origin::FirstState {
        return None;
    }
    let size = |load: &Decomposition| load.recorded.iter().map(|run| standard_deviation(&run.values)).sum::<f64>();
    loads.sort_by(|a, b| size(b).total_cmp(&size(a)));
    loads.truncate(MAX_LOADS);
    let negligible = NEGLIGIBLE * loads.iter().map(|load| size(load) / load.recorded.len() as f64).sum::<f64>();
    let ways = if grid.runs.len() > 1 { &[false, true][..] } else { &[false] };
    let of_way = |&is_alone| (0..forecasters.len()).map(move |forecaster| Candidate { forecaster, is_alone });
    let candidates: Vec<Candidate> = ways.iter().flat_map(of_way).collect();
    let try_case = |(index, case): (usize, &Case)| {
        let seed = Seed(0).derive("case", index);
        loads.par_iter().map(|load| Trial::run(grid, load, *case, (&candidates, forecasters), seed)).collect::<Vec<_>>()
    };
    let mut tried: Vec<Vec<Trial>> =
        cases(grid, &loads.first()?.recorded).par_iter().enumerate().map(try_case).collect();
    tried.retain(|trials| trials[0].is_telling);
    if tried.is_empty() || negligible == 0.0 {
        return None;
    }
    // The geometric mean over the cases of the loads' summed error, to the power that makes it a weight.
    let weight = |power: f64, error: &dyn Fn(&Trial) -> f64| {
        let errors = tried.iter().map(|trials| trials.iter().map(error).sum::<f64>() / negligible + 1.0);
        (-power * mean(errors.map(f64::ln))).exp()
    };
    // The first forecaster, with all its settings, starts with as much weight as the others together.
    let is_first = |place: usize| forecasters[place].typetag_name() == forecasters[0].typetag_name();
    let alike = |place: usize| (0..forecasters.len()).filter(|other| is_first(*other) == is_first(place)).count();
    let prior = |own: &Candidate| 1.0 / alike(own.forecaster) as f64;
    let of_candidate =
        |(place, own)| prior(own) * weight(CANDIDATE_POWER, &|trial| trial.error(&trial.mixed(&[place], 0.0)));
    let shares = as_shares(candidates.iter().enumerate().map(of_candidate).collect());

    let dealt = deal(&shares);
    let by_lean = LEANS.map(|lean| weight(LEAN_POWER, &|trial| trial.error(&trial.mixed(&dealt, lean))));
    let lean = dot(&LEANS, &as_shares(by_lean.to_vec()));
    Some(Outcome { candidates, shares, lean })
}

fn as_shares(weights: Vec<f64>) -> Vec<f64> {
    let sum: f64 = weights.iter().sum();
    weights.iter().map(|weight| weight / sum).collect()
}

/// The candidate of each sample of a band.
fn deal(shares: &[f64]) -> Vec<usize> {
    let of_sample = |sample: usize| {
        let mut left = (sample as f64 + 0.5) / SAMPLES_FOR_A_BAND as f64;
        let is_reached = |share: &f64| {
            left -= share;
            left < 0.0
        };
        shares.iter().position(is_reached).unwrap_or(0)
    };
    (0..SAMPLES_FOR_A_BAND).map(of_sample).collect()
}

/// Where other runs go on for longer than the input, those are continued from its length. Otherwise the input is cut.
fn cases(grid: &Grid<'_>, runs: &[GridSeries]) -> Vec<Case> {
    let inputs = (0..runs.len()).filter(|run| !grid.runs[*run].is_prior);
    let known = inputs.clone().map(|run| runs[run].len()).max().unwrap_or(0);
    let longer: Vec<usize> = (0..runs.len()).filter(|run| runs[*run].len() >= known + MIN_STEPS).collect();
    if longer.len() > 1 {
        return longer.into_iter().take(MAX_CASES).map(|run| Case { run, known, has_whole_runs: true }).collect();
    }
    let cut = |run: usize, share: f64| Case {
        run,
        known: (share * runs[run].len() as f64) as usize,
        has_whole_runs: !longer.is_empty(),
    };
    // The inputs take turns, so that several cost no more than one.
    let all = inputs.cycle().zip(CUTS).map(|(run, share)| cut(run, share));
    all.filter(|case| case.known >= MIN_STEPS).collect()
}

impl Trial {
    fn run(
        grid: &Grid<'_>,
        load: &Decomposition,
        case: Case,
        (candidates, forecasters): (&[Candidate], &[Arc<dyn Forecaster>]),
        seed: Seed,
    ) -> Self {
        let part = |(run, whole): (usize, &GridSeries)| {
            let known = if run != case.run && case.has_whole_runs { whole.len() } else { case.known.min(whole.len()) };
            GridSeries { values: whole.values[..known].to_vec(), ..*whole }
        };
        let (model, whole) =
            (load.relearn(load.recorded.iter().enumerate().map(part).collect()), &load.recorded[case.run]);
        let steps = case.known..whole.len().min(case.known + MAX_STEPS);
        let mut futures = vec![Vec::new(); candidates.len()];
        for sample in (0..SAMPLES_FOR_A_BAND).map(|index| seed.derive("sample", index)) {
            let cycles = [false, true].map(|is_alone| {
                let is_tried = candidates.iter().any(|own| own.is_alone == is_alone);
                is_tried.then(|| model.draw_cycles(case.run, is_alone, 0, sample))
            });
            for (candidate, futures) in candidates.iter().zip(&mut futures) {
                let Some(cycles) = cycles[usize::from(candidate.is_alone)].clone() else { continue };
                let mut future = Future::new(cycles, &*forecasters[candidate.forecaster], sample);
                futures.push(steps.clone().map(|step| future.next(whole.time(step))).collect());
            }
        }
        let is_known = |step: usize| !grid.runs[case.run].trace().is_unknown(grid.timezone().utc(whole.time(step)));
        let truth = Vec::from_iter(steps.map(|step| is_known(step).then(|| whole.values[step])));
        let is_telling = truth.iter().any(Option::is_some) && model.has_cycle() == load.has_cycle();
        Self { truth, futures, bounds: model.bounds(), recorded: model.recorded, is_telling }
    }

    /// By sample and step, the futures of the candidates that were `dealt` in turn.
    fn mixed(&self, dealt: &[usize], lean: f64) -> Vec<Vec<f64>> {
        let future = |sample: usize| &self.futures[dealt[sample % dealt.len()]][sample];
        let widened = |sample: usize| {
            // Any other sample will do, if it is as likely to be of another candidate as a drawn one is.
            let other = future((7 * sample + 3) % SAMPLES_FOR_A_BAND);
            let mut widening = Widening::new(lean, &self.recorded);
            let steps = future(sample).iter().zip(other).map(|(own, other)| widening.next(*own, *other));
            steps.map(|load| load.clamp(self.bounds.0, self.bounds.1)).collect()
        };
        (0..SAMPLES_FOR_A_BAND).map(widened).collect()
    }

    /// The mean over the steps of the fair CRPS.
    fn error(&self, futures: &[Vec<f64>]) -> f64 {
        let at = |(step, truth): (usize, &Option<f64>)| {
            truth.map(|truth| crps(&sorted(futures.iter().map(|own| own[step])), truth))
        };
        mean(self.truth.iter().enumerate().filter_map(at)).max(0.0)
    }
}
