mod course;
mod neighbours;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Forecaster, LoadHistory, Origin, Seed, Stream};

use self::course::BLOCKS;
pub use self::course::{Course, trend_probability};
use self::neighbours::Neighbours;
use crate::grid_series::{GridSeries, standard_deviation};

/// A sample's level drifts by this share of the standard deviation of the means of the recording's blocks. Less
/// makes the band too narrow, and more makes the samples' own swings too large.
const DRIFT: f64 = 0.35;
/// The drift forgets where it was over this share of the recording.
const DRIFT_MEMORY: f64 = 0.5;

/// A slow course, with the bursts that followed recorded moments like the present one.
///
/// The course is a trend, or the mean of several runs at each time since their start.
///
/// Reference: the nearest-neighbour bootstrap (Lall and Sharma, 1996, doi:10.1029/95WR02966).
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Analogues {
    /// Whether a single run's growth or decline may go on.
    trend: bool,
    /// Whether it has the swings that the course leaves.
    bursts: bool,
    /// Whether each sample draws its own slope, and a slow drift of the level.
    uncertainty: bool,
}

impl Default for Analogues {
    fn default() -> Self {
        Self::new(true)
    }
}

skx_core::register!(Forecaster, Analogues);

#[typetag::serde(name = "analogues")]
impl Forecaster for Analogues {
    fn draw(&self, history: LoadHistory, seed: Seed) -> Box<dyn Iterator<Item = f64>> {
        let from = history.past().len() - 1;
        let LoadHistory { runs, weights, run, origin, load } = history;
        let mut left: Vec<GridSeries> =
            runs.into_iter().map(|values| GridSeries { first: 0, step: 1, values }).collect();
        // All loads share these draws. Trends that end in one and go on in another would cancel out in the total.
        let course = self.take_course(&mut left, &weights[0], origin, &mut seed.stream());
        let mut stream = seed.derive("load", load).stream();
        let unevenness = standard_deviation(&left[run].block_means(BLOCKS)) / (left.len() as f64).sqrt();
        let drift_size = if self.uncertainty { DRIFT * unevenness } else { 0.0 };
        let drift_kept = (-1.0 / (DRIFT_MEMORY * left[run].len() as f64)).exp();
        let (has_runs, held, mut drift) = (left.len() > 1, left[run].values[from], 0.0);
        let mut bursts = self.bursts.then(|| Neighbours::new(left, &weights, (run, from), &mut stream));
        Box::new((from as i64 + 1..).map(move |step| {
            let (mut level, mut moment) = (0.0, None);
            if let Some(course) = &course {
                level = course.at(course.moment(step, origin));
                level += if origin == Origin::LastState { course.gain_after(step) } else { 0.0 };
                moment = has_runs.then(|| course.moment(step - 1, origin));
            }
            drift = drift * drift_kept + (1.0 - drift_kept.powi(2)).sqrt() * drift_size * stream.normal();
            level + drift + bursts.as_mut().map_or(held, |bursts| bursts.next(moment, &mut stream))
        }))
    }
}

impl Analogues {
    pub fn new(trend: bool) -> Self {
        Self { trend, bursts: true, uncertainty: true }
    }

    /// Takes the course out of `runs`, if this sample has one. `weights` are those of the first.
    fn take_course(
        &self,
        runs: &mut [GridSeries],
        weights: &[f64],
        origin: Origin,
        stream: &mut Stream,
    ) -> Option<Course> {
        // A new trace forecasts nothing, so it has the trend if that is likely. Without it, a ramp would never come down.
        let mut has_trend = |run: &GridSeries| {
            let drawn = stream.uniform();
            trend_probability(run) > if origin == Origin::FirstState { 0.5 } else { drawn }
        };
        let course = match &*runs {
            [only] if self.trend && has_trend(only) => Course::draw_trend(only, weights, self.uncertainty, stream),
            [only] if self.trend && origin == Origin::LastState => {
                Course::draw_faint_trend(only, self.uncertainty, stream)?
            }
            [_] => return None,
            several => Course::shared_by(several)?,
        };
        runs.iter_mut().for_each(|run| *run = run.minus(|step| course.at(step)));
        Some(course)
    }
}
