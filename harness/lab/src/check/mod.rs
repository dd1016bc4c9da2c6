//! Whether a generator can be trusted on some recordings: it is made to continue each from several cuts.

mod verdict;

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};
use skx_core::calendar::HOUR;
use skx_core::summary::{SAMPLES_FOR_A_BAND, mean_if_any};
use skx_core::{
    Config, Cut, FigureData, Measure, PluginKind, Progress, Resampler, Result, Seed, Trace, build_plugin, catching,
    plugins,
};

pub use self::verdict::Trust;
use self::verdict::{Evidence, OWN_PAST, findings_of, judge};
use crate::program::Program;
use crate::run::trial::{Findings, Folders, Trial};
use crate::spec::generator::Generator;
use crate::spec::task::CutTrace;

const OF_REPLICAS: [&str; 5] = ["shape", "forecast", "copied", "coupling", "echo"];
/// These also score what is requested.
const OF_ALL: [&str; 4] = ["total", "peak", "invented", "arrivals"];

/// A held-back part ends after this many changes, since all its samples are in memory at once.
const MAX_HELD_BACK: usize = 1_000_000;
/// Each part has a model of the recordings. Those that are made at once have about this many changes and readings.
const MAX_AT_ONCE: usize = 8_000_000;

/// Each score's mean over the held-back parts that have it.
type Scores = BTreeMap<String, Option<f64>>;

/// What was found.
#[derive(Debug, Serialize)]
pub struct Check {
    /// The verdict.
    pub verdict: Trust,
    /// Why, in whole sentences.
    pub reasons: Vec<String>,
    /// What else was seen, and does not bear on the verdict.
    pub remarks: Vec<String>,
    /// Whether each test was passed, even if the data is too little for a verdict.
    pub passed: BTreeMap<String, bool>,
    /// Whether any recording comes from a simulation.
    pub simulated: bool,
    /// The generator's scores.
    pub metrics: Scores,
    /// Those of each baseline.
    pub baselines: BTreeMap<String, Scores>,
    /// Each recording at each cut.
    pub held_back: Vec<HeldBack>,
}

/// One part of a recording that the generator did not see.
#[derive(Debug, Serialize)]
pub struct HeldBack {
    /// The recording's name.
    pub recording: String,
    /// Where the part begins.
    pub cut: String,
    /// How long it lasts.
    pub seconds: i64,
    /// The real total, and the generator's band.
    #[serde(skip)]
    pub figure_data: Option<FigureData>,
}

impl Check {
    /// Where recordings are cut. The generator always learns from half or more.
    pub const CUTS: [f64; 3] = [0.5, 0.6, 0.7];
    /// The share of a recording that is held back after each cut.
    pub const TAIL: f64 = 0.3;

    /// Continues each named recording from each of `cuts`, which rise, with the other recordings as its prior.
    pub fn run(
        recordings: &[(String, Trace)],
        cuts: &[f64],
        config: &Config,
        program: &Program,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let baselines = catching(|| Ok(baselines(recordings.len() > 1)))?;
        Self::beside(&baselines, recordings, cuts, config, program, progress)
    }

    /// The same verdict and reasons at the usual cuts, with none of the baselines that are only there to compare with.
    pub fn for_verdict(
        recordings: &[(String, Trace)],
        config: &Config,
        program: &Program,
        progress: &dyn Progress,
    ) -> Result<Self> {
        Self::beside(&[OWN_PAST], recordings, &Self::CUTS, config, program, progress)
    }

    fn beside(
        baselines: &[&str],
        recordings: &[(String, Trace)],
        cuts: &[f64],
        config: &Config,
        program: &Program,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let resamplers = baselines.iter().map(|name| Generator::Resampler(json!(name)));
        let trials: Vec<Trial> = [Generator::Config(json!(config))].into_iter().chain(resamplers).map(trial).collect();
        let parts: Vec<(usize, f64, i64)> = (0..recordings.len())
            .flat_map(|index| {
                cuts.iter().filter_map(move |&cut| {
                    Some((index, cut, held_back_seconds(&recordings[index].1, cut, MAX_HELD_BACK)?))
                })
            })
            .collect();

        // A short hole may hold an excluded load test, whose peak is no truth. A prefix fills its own from itself.
        let truths = recordings.iter().map(|(_, trace)| trace.clone().without_gauges().with_holes_filled());
        let truths: Vec<Trace> = truths.collect::<Result<_>>()?;
        progress.begin("continuing the recordings", parts.len() as u64);
        let try_part = |&(index, share, seconds): &(usize, f64, i64)| {
            let (name, trace) = &recordings[index];
            let prior: Vec<_> = recordings[..index].iter().chain(&recordings[index + 1..]).collect();
            let at = cut_time(trace, share);
            let (prefix, tail) = (trace.window(trace.start(), at)?, truths[index].window(at, at + seconds)?);
            let cut = CutTrace::new(prefix, tail, &prior).map_err(|error| error.within(name))?;
            let seed = Seed(1).derive("recording", index).derive("cut", cut.prefix.duration() as usize);
            let findings = trials.iter().map(|trial| trial.continue_trace(&cut, seed, &Folders::default(), program));
            let mut findings = findings.collect::<Result<Vec<_>>>().map_err(|error| error.within(name))?;
            progress.advance(1);
            let (recording, figure_data) = (name.clone(), findings[0].figure_data.take());
            let part =
                HeldBack { recording, cut: Cut::Share(share).to_string(), seconds: cut.tail.duration(), figure_data };
            Ok((part, findings))
        };
        // Collected in two steps so that the error is the first part's, whatever the threads do.
        let try_at_once = |parts: &[_]| parts.par_iter().map(try_part).collect::<Vec<Result<_>>>();
        let at_once = MAX_AT_ONCE / recordings.iter().map(|(_, trace)| size(trace)).sum::<usize>().max(1);
        let tried = parts.chunks(at_once.max(1)).flat_map(try_at_once);
        let (held_back, findings): (Vec<_>, Vec<_>) = tried.collect::<Result<_>>()?;

        let scores_of =
            |generator: usize| means(&findings.iter().map(|part: &Vec<_>| &part[generator]).collect::<Vec<_>>());
        let metrics = scores_of(0);
        let baselines = baselines.iter().zip(1..).map(|(name, index)| ((*name).to_owned(), scores_of(index))).collect();
        let share = cuts.first().copied().unwrap_or_default();
        let changes = count_around(recordings, share, |trace| trace.replica_changes().map(|(time, ..)| time).collect());
        let arrivals = count_around(recordings, share, arrival_times);
        let evidence = Evidence { changes, arrivals, scores: &metrics, baselines: &baselines };
        let (verdict, reasons, mut remarks) = judge(&evidence);
        let is_cut_short = |&(index, cut, seconds): &(usize, f64, i64)| {
            held_back_seconds(&recordings[index].1, cut, Trace::MAX_CHANGES) != Some(seconds)
        };
        remarks.extend(parts.iter().find(|part| is_cut_short(part)).map(|(.., seconds)| {
            format!("Only about {} hours after each cut were tested, to fit in memory.", (seconds + HOUR - 1) / HOUR)
        }));
        let passed = findings_of(&evidence).into_iter().map(|(name, (has_passed, _))| (name, has_passed)).collect();
        let simulated = recordings.iter().any(|(_, trace)| trace.is_simulated());
        Ok(Self { verdict, reasons, remarks, passed, simulated, metrics, baselines, held_back })
    }
}

fn cut_time(trace: &Trace, share: f64) -> i64 {
    trace.start() + Cut::Share(share).seconds(trace)
}

/// Its changes, and its readings of utilization.
fn size(trace: &Trace) -> usize {
    trace.changes().len() + trace.gauges().values().map(|gauge| gauge.utilization.points().len()).sum::<usize>()
}

/// How long the part after a cut lasts. It ends before a hole, which holds no truth, unless that is under a twentieth of
/// it. `None` if less than a third is then left, or if the cut is in such a hole.
fn held_back_seconds(trace: &Trace, cut: f64, max_changes: usize) -> Option<i64> {
    let (from, whole) = (cut_time(trace, cut), Cut::Share(Check::TAIL).seconds(trace));
    let first = trace.changes().partition_point(|change| change.time <= from);
    let whole = trace.changes().get(first + max_changes).map_or(whole, |last| whole.min(last.time - from));
    let hole = trace.holes().iter().find(|hole| 20 * hole.overlap(from, from + whole) >= whole);
    let seconds = hole.map_or(whole, |hole| hole.from - 1 - from);
    (from > trace.start() && seconds >= 1 && 3 * seconds >= whole).then_some(seconds)
}

/// The names of the resamplers that can run.
fn baselines(has_prior: bool) -> Vec<&'static str> {
    let can_run =
        |name: &&str| build_plugin::<dyn Resampler>(&json!(name)).is_ok_and(|own| has_prior || !own.needs_prior());
    let resamplers = plugins().into_iter().filter(|plugin| plugin.kind == PluginKind::Resampler);
    resamplers.map(|plugin| &*plugin.name).filter(can_run).collect()
}

fn trial(generator: Generator) -> Trial {
    let of_replicas = OF_REPLICAS.map(|name| json!({ "type": name, "measures": ["replicas"] }));
    let metrics: Arc<[Value]> = of_replicas.into_iter().chain(OF_ALL.map(Value::from)).collect();
    let has_figure_data = matches!(generator, Generator::Config(_));
    Trial {
        generator: Arc::new(generator),
        metrics,
        samples: SAMPLES_FOR_A_BAND,
        seed: 1,
        recording: 0,
        has_figure_data,
        ignores_demand: true,
    }
}

fn means(parts: &[&Findings]) -> Scores {
    let scores = || parts.iter().flat_map(|findings| &findings.scores);
    let mean = |name: &String| {
        mean_if_any(scores().filter(|score| score.name == *name).filter_map(|score| score.value.number()))
    };
    let names = parts.iter().take(1).flat_map(|findings| &findings.scores).map(|score| &score.name);
    let mut means: Scores = names.map(|name| (name.clone(), mean(name))).collect();
    // In the mean of `peak`, a peak that is too low would cancel one that is too high.
    for measure in Measure::ALL {
        let peaks = scores().filter(|score| score.name == measure.score_name("peak"));
        let errors = peaks.filter_map(|score| Some((score.value.number()? - 1.0).abs()));
        means.insert(measure.score_name("peak_error"), mean_if_any(errors));
    }
    means
}

/// How many of the `times` of each recording are before and after this share of it.
fn count_around(recordings: &[(String, Trace)], share: f64, times: fn(&Trace) -> Vec<i64>) -> (usize, usize) {
    let (mut before, mut after) = (0, 0);
    for (_, trace) in recordings {
        let cut = cut_time(trace, share);
        times(trace).into_iter().for_each(|time| if time <= cut { before += 1 } else { after += 1 });
    }
    (before, after)
}

fn arrival_times(trace: &Trace) -> Vec<i64> {
    let created = trace.transitions().filter(|(before, change)| before.is_none() && change.time > trace.start());
    let arrivals = created.filter(|(_, change)| trace.catalog().key(change.object).is_job_or_pod());
    arrivals.map(|(_, change)| change.time).collect()
}

#[cfg(test)]
mod tests {
    use skx_core::fixtures::replica_trace;

    use super::*;

    #[test]
    fn a_held_back_part_ends_early_where_it_would_have_too_many_changes() {
        let changes = Vec::from_iter((0..100).map(|index| (10 * index, 1 + index as u32 % 2)));
        let trace = replica_trace(&[("web", &changes)], 1000).unwrap();
        assert_eq!([100, 4].map(|most| held_back_seconds(&trace, 0.5, most)), [Some(300), Some(50)]);
    }
}
