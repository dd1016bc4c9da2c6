//! What is learned about one load, and the futures that are drawn from it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::calendar::{DAY, WEEK};
use skx_core::summary::extremes;
use skx_core::{Origin, Seconds, Seed, Stream, WalkStart};

use super::analogues::Analogues;
use super::course::{BLOCKS, Course, trend_probability};
use super::cycle::Profile;
use super::periods::Periods;
use super::series::{GridSeries, standard_deviation};
use super::spread::Spread;

/// A sample's level drifts by this share of the standard deviation of the means of the recording's blocks. Less
/// makes the band too narrow, and more makes the samples' own swings too large.
const DRIFT: f64 = 0.65;
/// The drift forgets where it was over this share of the recording.
const DRIFT_MEMORY: f64 = 0.5;
/// Without a trend, a load may pass its recorded peak by this share of its range.
const HEADROOM: f64 = 0.1;

/// A part of the load model.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum LoadPart {
    Bursts,
    Cycles,
    Trend,
    Runs,
    Uncertainty,
}

impl LoadPart {
    pub const ALL: [Self; 5] = [Self::Cycles, Self::Trend, Self::Bursts, Self::Runs, Self::Uncertainty];
}

/// A load as cycles, a course and bursts.
pub struct Decomposition {
    /// By run.
    pub recorded: Vec<GridSeries>,
    weights: Vec<Vec<f64>>,
    pub periods: Periods,
    parts: Vec<LoadPart>,
}

impl Decomposition {
    pub fn learn(recorded: Vec<GridSeries>, weights: Vec<Vec<f64>>, parts: &[LoadPart]) -> Self {
        let periods =
            if parts.contains(&LoadPart::Cycles) { Periods::find(&recorded, &weights) } else { Periods::default() };
        Self { recorded, weights, periods, parts: parts.to_vec() }
    }

    /// Whether it probably has a cycle or a trend, or is known from several runs.
    pub fn is_foretold(&self) -> bool {
        self.periods.likely().next().is_some() || self.recorded.len() > 1 || trend_probability(&self.recorded[0]) > 0.5
    }

    pub fn describe(&self) -> String {
        let name = |period: f64| match period as i64 {
            DAY => "a daily cycle".to_owned(),
            WEEK => "a weekly cycle".to_owned(),
            seconds => format!("a cycle of about {}", Seconds(if seconds < 120 { seconds } else { seconds / 60 * 60 })),
        };
        let mut parts: Vec<String> = self.periods.likely().map(name).collect();
        match &self.recorded[..] {
            [only] if self.parts.contains(&LoadPart::Trend) && trend_probability(only) > 0.5 => {
                parts.push("a trend".to_owned())
            }
            runs @ [_, _, ..] if Course::shared_by(runs).is_some() => {
                parts.push(format!("the course of {} runs", runs.len()))
            }
            _ => {}
        }
        if parts.is_empty() {
            "a load with no cycle".to_owned()
        } else {
            format!("a load with {}", parts.join(" and "))
        }
    }

    fn is_unsure(&self) -> bool {
        self.parts.contains(&LoadPart::Uncertainty)
    }

    /// Draws what the recording leaves open: the cycles' shapes, whether there is a trend, and how steep it is.
    /// `index` is the load's place among those of the sample.
    pub fn draw(&self, start: &WalkStart, sample: Seed, index: usize) -> Future {
        let (own, mut stream) = (&self.recorded[start.trace], sample.derive("load", index).stream());
        let from = if start.origin == Origin::LastState { own.len() - 1 } else { 0 };
        let mut left = self.recorded.clone();
        let cycles = self.take_cycles(&mut left, &mut stream);
        let spread = Spread::take(&self.recorded, &mut left);
        // All loads share these draws. Trends that end in one and go on in another would cancel out in the total.
        let course = self.take_course(&mut left, &mut sample.derive("trend", 0).stream());

        let (mut weights, mut drift_size) = (self.weights.clone(), 0.0);
        if self.is_unsure() {
            for run in &mut weights {
                let drawn = stream.exponential();
                run.iter_mut().for_each(|weight| *weight *= drawn);
            }
            drift_size =
                DRIFT * standard_deviation(&left[start.trace].block_means(BLOCKS)) / (left.len() as f64).sqrt();
        }
        let has_runs = left.len() > 1 && course.is_some();
        let may_grow = start.origin == Origin::LastState && course.is_some() && !has_runs;
        let (low, high) = extremes(self.recorded.iter().flat_map(|run| run.values.iter().copied()));
        let held = left[start.trace].values[from];
        let has_bursts = self.parts.contains(&LoadPart::Bursts);
        Future {
            cycles,
            spread,
            course,
            analogues: has_bursts.then(|| Analogues::new(left, &weights, (start.trace, from), &mut stream)),
            held,
            has_runs,
            origin: start.origin,
            run_start: own.first,
            walk_start: own.time(from),
            step: own.step,
            drift: 0.0,
            drift_size,
            drift_kept: (-1.0 / (DRIFT_MEMORY * own.len() as f64)).exp(),
            bounds: if may_grow { (f64::MIN, f64::MAX) } else { (low, high + HEADROOM * (high - low)) },
            stream,
        }
    }

    /// Takes the cycles out of `runs`. Each comes as it was fitted, and as it is drawn for one sample.
    fn take_cycles(&self, runs: &mut [GridSeries], stream: &mut Stream) -> Vec<(Profile, Profile)> {
        let mut cycles = Vec::new();
        for cycle in self.periods.calendar.iter().chain(self.periods.draw_rival(stream)) {
            let fitted = cycle.profile(&self.weights);
            runs.iter_mut().for_each(|run| *run = run.minus(|time| fitted.at(time)));
            let drawn = if self.is_unsure() { cycle.draw_profile(&self.weights, stream) } else { fitted.clone() };
            cycles.push((fitted, drawn));
        }
        cycles
    }

    /// Takes the course out of `runs`, if this sample has one.
    fn take_course(&self, runs: &mut [GridSeries], stream: &mut Stream) -> Option<Course> {
        let course = match &*runs {
            [only] if self.parts.contains(&LoadPart::Trend) && stream.uniform() < trend_probability(only) => {
                Course::draw_trend(only, &self.weights[0], self.is_unsure(), stream)
            }
            [_] => return None,
            several => Course::shared_by(several)?,
        };
        runs.iter_mut().for_each(|run| *run = run.minus(|time| course.at(time - run.first)));
        Some(course)
    }
}

/// One sample's load, which is drawn step by step.
pub struct Future {
    /// Each as it was fitted, and as it was drawn for this sample.
    cycles: Vec<(Profile, Profile)>,
    spread: Spread,
    course: Option<Course>,
    /// They walk what cycles and course leave. Without them, that is held.
    analogues: Option<Analogues>,
    held: f64,
    /// Whether the course is that of several runs.
    has_runs: bool,
    origin: Origin,
    run_start: i64,
    walk_start: i64,
    step: i64,
    /// A slow drift of the level, its standard deviation, and the share of it that lasts for a step.
    drift: f64,
    drift_size: f64,
    drift_kept: f64,
    bounds: (f64, f64),
    stream: Stream,
}

impl Future {
    /// The load at `time`, which is one step after that of the last call.
    pub fn next(&mut self, time: i64) -> f64 {
        let (mut cycles, mut load, since_start) = (0.0, 0.0, time - self.run_start);
        for (fitted, drawn) in &self.cycles {
            // The drawn shape takes over within a quarter of a turn, so the load does not jump at the start.
            let share = ((time - self.walk_start) as f64 / (drawn.period() / 4.0)).min(1.0);
            cycles += share * drawn.at(time) + (1.0 - share) * fitted.at(time);
        }
        let mut moment = None;
        if let Some(course) = &self.course {
            load += course.at(course.moment(since_start, self.origin));
            if self.origin == Origin::LastState {
                load += course.gain_after(since_start);
            }
            moment = self.has_runs.then(|| course.moment(since_start - self.step, self.origin));
        }
        let renewed = (1.0 - self.drift_kept.powi(2)).sqrt() * self.drift_size * self.stream.normal();
        self.drift = self.drift * self.drift_kept + renewed;
        let rest = self.analogues.as_mut().map_or(self.held, |analogues| analogues.next(moment, &mut self.stream));
        (cycles + self.spread.at(cycles, load + self.drift + rest)).clamp(self.bounds.0, self.bounds.1)
    }
}
