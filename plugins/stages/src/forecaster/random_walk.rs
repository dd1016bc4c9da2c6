use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Forecaster, LoadHistory, Seed};

use super::moments::{Moments, usual_block};

/// The shares of a surprise that may last: 1, and so many more, each this much of the one before.
const TRIED: usize = 12;
const SPACING: f64 = 0.7;

/// A random walk on blocks of recorded surprises, for a load that wanders or grows.
///
/// A fitted share of each surprise lasts, as in exponential smoothing. So noise around a steady level does not add up.
///
/// Their mean is a drift, which goes on as far as it stands out from them, and for the length of the input. The rest of
/// the walk is drawn back over that length, since the input cannot speak for a longer one.
///
/// Reference: the stationary bootstrap (Politis and Romano, 1994, doi:10.1080/01621459.1994.10476870).
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RandomWalk {
    /// Whether growth or decline may go on.
    pub trend: bool,
}

impl Default for RandomWalk {
    fn default() -> Self {
        Self { trend: true }
    }
}

skx_core::register!(Forecaster, RandomWalk);

#[typetag::serde(name = "random-walk")]
impl Forecaster for RandomWalk {
    fn draw(&self, history: LoadHistory, seed: Seed) -> Box<dyn Iterator<Item = f64>> {
        let (mut moments, block) = (Moments::new(&history, seed), usual_block(&history));
        let lasting = best_lasting(&history, &moments);
        let Smoothed { surprises, level } = Smoothed::new(&history, lasting);

        let usual = moments.mean(surprises.iter().copied());
        let variance = moments.mean(surprises.iter().map(|surprise| (surprise - usual).powi(2)));
        let doubt = (variance / surprises.len().max(1) as f64).max(f64::MIN_POSITIVE);
        let drift = if self.trend { usual * usual.powi(2) / (usual.powi(2) + doubt) } else { 0.0 };
        let (memory, mut gained) = (history.runs[history.run].len() as f64, 0.0);
        Box::new((0..).map(move |step: u64| {
            let surprise = moments.next(block).map_or(0.0, |(place, _)| surprises[place] - usual);
            let value = level + drift * (1.0 + lasting * memory.min(step as f64)) + gained + surprise;
            gained += lasting * surprise - gained / memory;
            value
        }))
    }
}

/// The share that leaves the smallest surprises. All are tried in one pass, since each step of one waits for the last.
fn best_lasting(history: &LoadHistory, moments: &Moments) -> f64 {
    let shares: [f64; TRIED + 1] = std::array::from_fn(|power| SPACING.powi(power as i32));
    let (mut errors, mut weights) = ([0.0; TRIED + 1], moments.all.iter().map(|(_, weight)| weight));
    for run in &history.runs {
        let mut levels = [run[0]; TRIED + 1];
        for (value, weight) in run[1..].iter().zip(&mut weights) {
            for place in 0..=TRIED {
                let surprise = value - levels[place];
                errors[place] += surprise * surprise * weight;
                levels[place] += shares[place] * surprise;
            }
        }
    }
    shares[(1..=TRIED).fold(0, |best, place| if errors[place] < errors[best] { place } else { best })]
}

/// A history as a level that follows it by the share `lasting` of each surprise.
struct Smoothed {
    /// By moment, how far the next value was from the level.
    surprises: Vec<f64>,
    /// At the present.
    level: f64,
}

impl Smoothed {
    fn new(history: &LoadHistory, lasting: f64) -> Self {
        let follow = |level: f64, value: &f64| level + lasting * (value - level);
        let mut surprises = Vec::new();
        for run in &history.runs {
            let mut level = run[0];
            for value in &run[1..] {
                surprises.push(value - level);
                level = follow(level, value);
            }
        }
        Self { surprises, level: history.past().iter().fold(history.past()[0], follow) }
    }
}
