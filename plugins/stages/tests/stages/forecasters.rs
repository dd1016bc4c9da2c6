//! Forecasters must recover loads whose law is known, and the backtest must find the one that suits.

use serde_json::{Value, json};
use skx_core::summary::{mean, median};
use skx_core::*;

use crate::support::*;

/// `x` becomes `kept * x` and a standard normal error.
fn autoregression(seed: u64, kept: f64, steps: usize) -> Vec<f64> {
    let (mut stream, mut level) = (Seed(seed).stream(), 0.0);
    let next = |_| {
        level = kept * level + stream.normal();
        level
    };
    (0..steps).map(next).collect()
}

/// The mean and the standard deviation of a forecaster's futures, so many steps `ahead`.
fn forecast(name: &str, run: &[f64], ahead: usize) -> (f64, f64) {
    let forecaster = build_plugin::<dyn Forecaster>(&json!(name)).unwrap();
    let weights = vec![vec![1.0; run.len()]];
    let history = LoadHistory { runs: vec![run.to_vec()], weights, run: 0, origin: Origin::LastState, load: 0 };
    let values =
        Vec::from_iter((0..400).map(|seed| forecaster.draw(history.clone(), Seed(seed)).nth(ahead - 1).unwrap()));
    let centre = mean(values.iter().copied());
    (centre, mean(values.iter().map(|value| (value - centre).powi(2))).sqrt())
}

#[test]
fn three_forecasters_give_the_mean_and_the_spread_of_an_autoregression() {
    let mut run = autoregression(1, 0.8, 2000);
    run.truncate(1 + run.iter().rposition(|level| *level > 3.0).unwrap());
    for name in ["analogues", "fading-means", "stretches"] {
        for ahead in [2, 5, 40] {
            let kept = 0.8f64.powi(ahead as i32);
            let exact = (kept * run[run.len() - 1], ((1.0 - kept * kept) / (1.0 - 0.64)).sqrt());
            let found = forecast(name, &run, ahead);
            assert!(
                (found.0 - exact.0).abs() < 0.5 && (found.1 / exact.1 - 1.0).abs() < 0.25,
                "{name}: {found:?} for {exact:?}"
            );
        }
    }
}

#[test]
fn a_random_walk_spreads_by_the_root_of_the_time_and_noise_does_not() {
    let noise = forecast("random-walk", &autoregression(1, 0.0, 2000), 400);
    assert!(noise.0.abs() < 0.3 && (0.9..1.2).contains(&noise.1), "{noise:?}");
    let run = autoregression(1, 1.0, 2000);
    for ahead in [4, 36] {
        let (centre, spread) = forecast("random-walk", &run, ahead);
        let exact = (ahead as f64).sqrt();
        assert!(
            (centre - run[1999]).abs() < 0.25 * exact && (spread / exact - 1.0).abs() < 0.2,
            "{centre} and {spread}"
        );
    }
}

#[test]
fn a_fit_to_a_steepening_ramp_grows_no_quicker_than_that_did_and_stops() {
    let run = Vec::from_iter((0..100).map(|step| 1.05f64.powi(step)));
    let (last, step) = (run[99], run[99] - run[98]);
    assert!((last + 5.0 * step..last + 11.0 * step).contains(&forecast("fading-means", &run, 10).0));
    assert!(forecast("fading-means", &run, 1000).0 <= 4.0 * last);
}

fn cluster(load: &[f64]) -> Trace {
    trace_from([3.0, 2.0].map(|size| following(load, size)).to_vec(), 60 * (load.len() as i64 - 1))
}

fn fitted(input: Trace, prior: &[Trace], load: Value) -> Model {
    let mut options = BuildOptions::new(Origin::LastState, Seed(1));
    options.prior = prior;
    Model::build(vec![input], driven(json!({ "load": load })), options).unwrap()
}

fn around(level: f64, swings: Vec<f64>) -> Vec<f64> {
    swings.into_iter().map(|swing| level + swing).collect()
}

#[test]
fn the_backtest_gives_most_samples_to_the_forecaster_whose_law_the_load_has() {
    let load = json!({ "type": "shared", "forecasters": ["random-walk", "stretches"], "cycles": false });
    let share_of_walk = |kept: f64, growth: f64| {
        let swings = |seed| autoregression(seed, kept, 250).into_iter().zip(0..);
        let input = |seed| around(80.0, swings(seed).map(|(swing, step)| swing + growth * f64::from(step)).collect());
        let backtest = |seed| fitted(cluster(&input(seed)), &[], load.clone()).backtest().unwrap().unwrap();
        median((0..9).map(|seed| backtest(seed).shares[0].1)).unwrap()
    };
    let (growing, returning) = (share_of_walk(1.0, 0.3), share_of_walk(0.8, 0.0));
    assert!(growing > 0.75 && returning < 0.25, "{growing} and {returning}");
}

#[test]
fn the_backtest_narrows_a_band_that_is_too_wide_and_widens_one_that_is_too_narrow() {
    let width = |forecaster: &str, load: Vec<f64>| {
        let options = json!({ "type": "shared", "forecasters": forecaster, "cycles": false });
        fitted(cluster(&load), &[], options).backtest().unwrap().unwrap().width
    };
    let returning = |seed| width("random-walk", around(80.0, autoregression(seed, 0.8, 250)));
    let too_wide = median((0..9).map(returning)).unwrap();
    let growing = autoregression(1, 0.8, 250).into_iter().zip(0..).map(|(swing, step)| swing + 0.2 * f64::from(step));
    let too_narrow = width("stretches", around(20.0, growing.collect()));
    assert!(too_wide < 0.9 && too_narrow > 1.1, "{too_wide} and {too_narrow}");
}

#[test]
fn other_runs_count_only_if_they_foretell_each_other() {
    let alone = |load: &dyn Fn(u64) -> Vec<f64>| {
        let others = Vec::from_iter((1..6).map(|run| cluster(&load(run))));
        fitted(cluster(&load(0)[..100]), &others, json!("shared")).backtest().unwrap().unwrap().alone.unwrap()
    };
    let ramp = |run: u64| {
        let swings = autoregression(run, 0.5, 200).into_iter();
        swings.zip(0..).map(|(swing, step)| 10.0 + swing + f64::from(step - 110).clamp(0.0, 40.0)).collect()
    };
    // Each run has a period of its own, so its bursts come at other moments.
    let wave =
        |run: u64| (0..200).map(|step| 20.0 + 10.0 * (f64::from(step) / (3.0 + 0.7 * run as f64)).sin()).collect();
    assert!(alone(&ramp) < 0.05 && alone(&wave) > 0.8, "{} and {}", alone(&ramp), alone(&wave));
}

#[test]
fn steady_growth_under_noise_goes_on() {
    let gain = |seed: u64| {
        let swings = autoregression(seed, 0.5, 200).into_iter().zip(0..);
        let load = around(10.0, swings.map(|(swing, step)| swing + 0.125 * f64::from(step)).collect());
        let made = samples(&fitted(cluster(&load), &[], json!("shared")), 19, 7200);
        median(made.iter().map(|made| levels(made, 0, 60)[119] / 3.0 - 35.0)).unwrap()
    };
    let found = median((0..5).map(gain)).unwrap();
    assert!((10.5..18.0).contains(&found), "{found} for 15");
}
