//! Holds a forecaster to its laws, on short, still and wild histories.

use skx_core::{Forecaster, LoadHistory, Origin, Result, Seed};

use super::law::law;

/// Many times the longest history.
const STEPS: usize = 2000;

/// Each is the runs of a load.
pub fn histories() -> [(&'static str, Vec<Vec<f64>>); 5] {
    let of = |steps: u32, value: fn(f64) -> f64| Vec::from_iter((0..steps).map(f64::from).map(value));
    [
        ("a load of one step", vec![vec![3.0]]),
        ("a load that never moves", vec![vec![0.0; 50]]),
        ("a load that doubles at each step", vec![of(20, f64::exp2)]),
        ("a load that swings around 0", vec![of(100, f64::sin)]),
        ("runs of unlike lengths", vec![of(40, f64::sqrt), vec![1.0], of(90, f64::sqrt)]),
    ]
}

pub fn check(forecaster: &dyn Forecaster, runs: &[Vec<f64>]) -> Result<()> {
    for (origin, run) in [(Origin::FirstState, 0), (Origin::LastState, 0), (Origin::LastState, runs.len() / 2)] {
        let weights = runs.iter().map(|own| vec![1.0; own.len()]).collect();
        let history = LoadHistory { runs: runs.to_vec(), weights, run, origin, load: 0 };
        let [future, again] = [(); 2].map(|()| Vec::from_iter(forecaster.draw(history.clone(), Seed(1)).take(STEPS)));
        law(
            future.len() == STEPS && future.iter().all(|value| value.is_finite()),
            "a future must never end, and be finite",
        )?;
        law(future == again, "the same history and seed gave two results")?;
    }
    Ok(())
}
