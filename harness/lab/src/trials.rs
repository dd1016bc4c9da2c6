//! Runs an experiment. A trial is one variant with one seed, on one recording at one cut.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use rayon::prelude::*;
use serde::Serialize;
use skx_core::{
    BuildOptions, Comparison, Config, Cut, Error, ExpansionStop, Length, Model, Origin, Progress, Recordings,
    Resampler, Result, ResultTable, Results, Score, Seconds, Seed, SourceRequest, Trace, unknown_name,
};

use crate::comparison::{VariantTrials, compare};
use crate::experiment::{Dataset, Experiment};

/// What a run gives.
#[derive(Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// The same on every run.
    pub results: Results,
    /// Different on every run.
    pub timings: Vec<Timing>,
    /// The optional data sets that were not found, each with its missing file.
    pub skipped: Vec<(String, PathBuf)>,
    /// What was odd in the data, and the budgets that were reached.
    pub warnings: Vec<String>,
    /// The first error of each variant that failed on a data set.
    pub failures: Vec<Error>,
}

/// How long one trial took.
#[derive(Debug, Serialize)]
pub struct Timing {
    dataset: String,
    cut: String,
    variant: String,
    recording: usize,
    seed: u64,
    seconds: f64,
}

/// A data set at one cut, or at all of them: the trials of one table.
struct Split<'a> {
    dataset: &'a Dataset,
    cuts: &'a [Cut],
    simulated: bool,
    /// The prefix and the tail of each recording at each cut.
    parts: Vec<Vec<(Trace, Trace)>>,
}

impl Split<'_> {
    fn cut_names(&self) -> String {
        self.cuts.iter().map(Cut::to_string).collect::<Vec<_>>().join(" and ")
    }
}

struct Trial {
    scores: Vec<Score>,
    reached_max_states: bool,
}

impl Experiment {
    /// Runs every trial, in parallel. Data files are looked for beside the experiment, and then in `data_folder`.
    pub fn run(&self, data_folder: Option<&Path>, progress: &dyn Progress) -> Result<Outcome> {
        let results = Results {
            name: self.name.clone(),
            description: self.description.clone(),
            columns: Vec::new(),
            tables: Vec::new(),
        };
        let mut outcome =
            Outcome { results, timings: Vec::new(), skipped: Vec::new(), warnings: Vec::new(), failures: Vec::new() };
        let splits = self.load(data_folder, &mut outcome)?;
        outcome.results.columns = self.columns(&splits)?;

        let mut plan = Vec::new();
        for split in &splits {
            for (variant, recording) in (0..self.variants.len())
                .filter(|&variant| self.variants[variant].runs_on(&split.dataset.name))
                .flat_map(|variant| (0..split.parts.len()).map(move |part| (variant, part)))
            {
                let seeds = split.dataset.protocol.seeds.iter();
                plan.extend(
                    seeds
                        .flat_map(|&seed| (0..split.cuts.len()).map(move |cut| (split, variant, recording, seed, cut))),
                );
            }
        }
        progress.begin("trials", plan.len() as u64);
        let run = |&(split, variant, recording, seed, cut): &(&Split<'_>, usize, usize, u64, usize)| {
            let started = Instant::now();
            // Variants share their seeds, so that they can be compared in pairs.
            let trial = self.trial(
                &split.parts[recording][cut],
                self.variants[variant].resampler.as_deref(),
                &split.dataset.configs[variant],
                Seed(seed).derive("recording", recording),
            );
            progress.advance(1);
            let (dataset, variant) = (split.dataset.name.clone(), self.variants[variant].name.clone());
            (
                trial,
                Timing {
                    dataset,
                    cut: split.cuts[cut].to_string(),
                    variant,
                    recording,
                    seed,
                    seconds: started.elapsed().as_secs_f64(),
                },
            )
        };
        let (trials, timings): (Vec<_>, Vec<_>) = plan.par_iter().with_max_len(1).map(run).unzip();
        outcome.timings = timings;

        let mut trials = trials.into_iter();
        for split in &splits {
            let table = self.tabulate(split, &mut trials, &mut outcome);
            outcome.results.tables.push(table);
        }
        Ok(outcome)
    }

    fn load(&self, data_folder: Option<&Path>, outcome: &mut Outcome) -> Result<Vec<Split<'_>>> {
        let mut request = SourceRequest::default();
        request.folders.extend(self.folder.clone().into_iter().chain(data_folder.map(Path::to_path_buf)));
        let mut splits = Vec::new();
        for dataset in &self.datasets {
            let place = format!("{}: data set `{}`", self.label, dataset.name);
            let traces = match dataset.source.load(&request).map_err(|error| error.within(&place))? {
                Recordings::Found { traces, .. } if traces.is_empty() => {
                    return Err(Error::input(place, "it has no trace"));
                }
                Recordings::Found { traces, warnings } => {
                    outcome.warnings.extend(warnings);
                    traces
                }
                Recordings::Missing(file) if dataset.optional => {
                    outcome.skipped.push((dataset.name.clone(), file));
                    continue;
                }
                Recordings::Missing(file) => {
                    return Err(Error::input(
                        place,
                        format!("{} is neither beside the experiment nor under SKX_DATA_DIR", file.display()),
                    ));
                }
            };
            for cuts in dataset.protocol.cuts.chunks(if self.pool_cuts { usize::MAX } else { 1 }) {
                let split = |(trace, number): (&Trace, usize)| {
                    let parts = cuts.iter().map(|cut| cut.split(trace, dataset.protocol.tail)).collect::<Result<_>>();
                    parts.map_err(|error| error.within(format!("{place}, trace {number} of {}", traces.len())))
                };
                let parts = traces.iter().zip(1..).map(split).collect::<Result<_>>()?;
                splits.push(Split { dataset, cuts, simulated: traces.iter().any(Trace::is_simulated), parts });
            }
        }
        Ok(splits)
    }

    /// A metric gives the same names for any comparison, so a wrong column is found before the trials.
    fn columns(&self, splits: &[Split<'_>]) -> Result<Vec<String>> {
        let Some((_, tail)) = splits.first().and_then(|split| split.parts.first()?.first()) else {
            return Err(Error::input(&self.label, "none of its data sets was found beside it or under SKX_DATA_DIR"));
        };
        let moment = tail.window(tail.start(), tail.start() + 1)?;
        let names: Vec<String> = self
            .score(&Comparison::new(&moment, std::slice::from_ref(&moment)))
            .into_iter()
            .map(|score| score.name)
            .collect();
        match self.columns.iter().find(|(column, _)| !names.contains(column)) {
            Some((column, place)) => Err(Error::input(place, unknown_name("score", column, &names))),
            None if self.columns.is_empty() => Ok(names),
            None => Ok(self.columns.iter().map(|(column, _)| column.clone()).collect()),
        }
    }

    fn score(&self, comparison: &Comparison<'_>) -> Vec<Score> {
        self.metrics.iter().flat_map(|metric| metric.score(comparison)).collect()
    }

    fn trial(
        &self,
        (prefix, tail): &(Trace, Trace),
        resampler: Option<&dyn Resampler>,
        config: &Arc<Config>,
        seed: Seed,
    ) -> Result<Trial> {
        let (samples, model) = if let Some(resampler) = resampler {
            let sample = |index| resampler.continuation(prefix, tail.duration(), seed.derive("sample", index));
            ((0..self.samples).map(sample).collect::<Result<Vec<_>>>()?, None)
        } else {
            let mut options = BuildOptions::new(Origin::LastState, seed);
            options.keep_expanded = true;
            let model = Model::build(vec![prefix.clone()], config.clone(), options)?;
            let sample = |index| Trace::collect(&model.sample(index, Length::Duration(Seconds(tail.duration())))?);
            ((0..self.samples).map(sample).collect::<Result<Vec<_>>>()?, Some(model))
        };
        let mut comparison = Comparison::new(tail, &samples);
        (comparison.prefix, comparison.model) = (Some(prefix), model.as_ref());
        let mut phases = model.iter().flat_map(Model::graphs).flat_map(|graph| graph.phases());
        Ok(Trial {
            scores: self.score(&comparison),
            reached_max_states: phases.any(|phase| phase.expansion.stop == ExpansionStop::MaxStates),
        })
    }

    /// Takes this split's trials from the front of `trials`.
    fn tabulate(
        &self,
        split: &Split<'_>,
        trials: &mut impl Iterator<Item = Result<Trial>>,
        outcome: &mut Outcome,
    ) -> ResultTable {
        let mut variants = Vec::new();
        for variant in self.variants.iter().filter(|variant| variant.runs_on(&split.dataset.name)) {
            let place = format!("{} at {}, variant {}", split.dataset.name, split.cut_names(), variant.name);
            let own: Vec<_> =
                trials.take(split.parts.len() * split.dataset.protocol.seeds.len() * split.cuts.len()).collect();
            if own.iter().flatten().any(|trial| trial.reached_max_states) {
                outcome.warnings.push(format!("{place}: expansion stopped at expand.max_states, short of its depth"));
            }
            // A mean of only the trials that finished would flatter the variant.
            let scores = own.into_iter().map(|trial| trial.map(|trial| trial.scores)).collect::<Result<Vec<_>>>();
            outcome.failures.extend(scores.as_ref().err().map(|error| error.clone().within(&place)));
            variants.push(VariantTrials { variant, scores });
        }
        let (recordings, seeds) = (split.parts.len(), split.dataset.protocol.seeds.len());
        ResultTable {
            dataset: split.dataset.name.clone(),
            simulated: split.simulated,
            cut: split.cut_names(),
            recordings,
            seeds,
            samples: self.samples,
            rows: compare(&variants, split.cuts.len() * if recordings > 1 { seeds } else { 1 }),
        }
    }
}
