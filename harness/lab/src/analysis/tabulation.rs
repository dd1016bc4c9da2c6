//! From a manifest and its stored trials to the tables of a run.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use serde::Serialize;
use serde_json::Value;
use skx_core::{Error, Goal, Ranking, Result, ResultTable, Results, TrialScores, unknown_name};

use super::comparison::{VariantTrials, compare};
use super::leaderboard::leaderboard;
use super::ranking::{Criteria, Tried, rankings};
use super::statistics::Unit;
use super::tuning::Winners;
use crate::run::manifest::{Manifest, TableEntry, VariantEntry};
use crate::run::store::Store;
use crate::run::trial::Record;
use crate::spec::dataset::Role;
use crate::spec::generator::Generator;

const CUT_SHORT: &str = "expansion stopped at expand.max_states, short of its depth";

/// What a run gives.
#[derive(Debug)]
pub struct Outcome {
    /// The figures.
    pub results: Results,
    /// The scores of each trial.
    pub trials: Vec<TrialScores>,
    /// Different on every run.
    pub timings: Vec<Timing>,
    /// The budgets that were reached, and the contractions that mislead.
    pub warnings: Vec<String>,
    /// The first error of each variant that failed on a data set.
    pub failures: Vec<Error>,
}

/// What one trial took.
#[derive(Debug, Serialize)]
pub struct Timing {
    dataset: String,
    cut: String,
    variant: String,
    recording: usize,
    seed: u64,
    seconds: f64,
    peak_mebibytes: u64,
}

impl Manifest {
    /// The results, from the store alone.
    pub fn outcome(&self, store: &Store) -> Result<Outcome> {
        let missing = |key: &str| {
            Error::input(store.path(key).display(), "this trial is missing or damaged; `skx run` makes it again")
        };
        self.outcome_from(&|key| store.get(key).ok_or_else(|| missing(key)))
    }

    pub(crate) fn outcome_from(&self, record: &dyn Fn(&str) -> Result<Record>) -> Result<Outcome> {
        let (entries, tuning) = self.after_tuning(record)?;
        let (mut timings, mut failures, mut trials) = (Vec::new(), Vec::new(), Vec::new());
        let mut warned: BTreeMap<&str, Vec<String>> = BTreeMap::new();
        for table in entries.iter() {
            let mut variants = Vec::new();
            for variant in &table.variants {
                let cut = match table.cut_names() {
                    names if names.is_empty() => names,
                    names => format!(" at {names}"),
                };
                let place = format!("{}{cut}, variant {}", table.dataset, variant.name);
                let own = gather(table, variant, record, &mut timings)?;
                let all = || own.findings.iter().flatten();
                // Where a budget is set to end it, that is no news.
                let is_cut_short = all().any(|findings| findings.reached_max_states) && !has_no_depth(variant);
                let is_about_contraction = table.role == Role::Test && has_twin(variant, &table.variants);
                let faults = all().filter(|_| table.role == Role::Test).flat_map(|findings| {
                    let mut faults = findings.contraction_faults;
                    faults.removed_next_to_nothing &= is_about_contraction;
                    faults.warnings()
                });
                for warning in faults.chain(is_cut_short.then_some(CUT_SHORT)).collect::<BTreeSet<_>>() {
                    warned.entry(warning).or_default().push(place.clone());
                }
                failures.extend(own.findings.as_ref().err().map(|error| error.clone().within(&place)));
                variants.push(own);
            }
            trials.push(variants);
        }
        let warning = |(warning, places): (&&str, &Vec<String>)| {
            let others = if places.len() > 1 { format!(", and {} more", places.len() - 1) } else { String::new() };
            format!("{warning}: {}{others}", places[0])
        };
        let warnings = warned.iter().map(warning).collect();
        let caution = |(warning, places): (&&str, &Vec<String>)| format!("Warning: {warning}: {}.", places.join("; "));
        let cautions = warned.iter().filter(|(warning, _)| **warning != CUT_SHORT).map(caution).collect();
        let tables: Vec<_> =
            entries.par_iter().zip(&trials).map(|(table, variants)| self.tabulate(table, variants)).collect();
        let tried: Vec<Tried<'_>> = entries.iter().zip(trials.iter().map(Vec::as_slice)).collect();
        let firsts = trials.iter().flatten().filter_map(VariantTrials::first);
        let goals: BTreeMap<String, Goal> = firsts.flat_map(|findings| findings.goals.clone()).collect();
        let columns = self.columns_of(&tables)?;
        let tests: Vec<Tried<'_>> = tried.iter().copied().filter(|(table, _)| table.role == Role::Test).collect();
        let criteria = self.baseline_of(&tests).map(|baseline| Criteria { metrics: &columns, goals: &goals, baseline });
        let leaderboard = criteria.map(|criteria| leaderboard(&tests, &criteria)).unwrap_or_default();
        // Tracks give the variants different inputs, so they are not pooled.
        let first_track: Vec<Tried<'_>> =
            tests.iter().copied().filter(|(table, _)| table.track == tests[0].0.track).collect();
        let (ranking, dataset_rankings) = self.rank(&first_track, &columns, &score_names(&tables), &goals);
        let (name, description, plot) = (self.experiment.name.clone(), self.description.clone(), self.plot.clone());
        Ok(Outcome {
            results: Results {
                name,
                description,
                tuning,
                cautions,
                columns,
                plot,
                tables,
                goals,
                ranking,
                dataset_rankings,
                leaderboard,
            },
            trials: tried.iter().flat_map(trial_scores).collect(),
            timings,
            warnings,
            failures,
        })
    }

    /// The tables, of which those that test have only the winners of the sweeps, and a sentence on those.
    pub(crate) fn after_tuning(
        &self,
        record: &dyn Fn(&str) -> Result<Record>,
    ) -> Result<(Cow<'_, [TableEntry]>, Option<String>)> {
        let tuning: Vec<&TableEntry> = self.tables.iter().filter(|table| table.role == Role::Tune).collect();
        if tuning.is_empty() {
            return Ok((Cow::Borrowed(&self.tables), None));
        }
        let mut trials = Vec::new();
        for table in &tuning {
            let own = table.variants.iter().map(|variant| gather(table, variant, record, &mut Vec::new()));
            trials.push(own.collect::<Result<Vec<_>>>()?);
        }
        let firsts = || trials.iter().flatten().filter_map(VariantTrials::first);
        let first_score = firsts().find_map(|findings| findings.scores.first()).map(|score| &score.name);
        let metric = self.columns.first().or(first_score).map_or("the first score", String::as_str);
        let goal = firsts().find_map(|findings| findings.goals.get(metric)).copied().unwrap_or(Goal::Lower);
        let tried: Vec<Tried<'_>> = tuning.iter().copied().zip(trials.iter().map(Vec::as_slice)).collect();
        let winners = Winners::pick(&tried, metric, goal);
        let shown = |table: &TableEntry| if table.role == Role::Tune { table.clone() } else { winners.narrow(table) };
        let tables = self.tables.iter().map(shown).filter(|table| !table.variants.is_empty());
        Ok((tables.collect(), winners.describe(&tried, metric)))
    }

    /// By the columns, and then by the other scores.
    fn rank(
        &self,
        tried: &[Tried<'_>],
        columns: &[String],
        scores: &[String],
        goals: &BTreeMap<String, Goal>,
    ) -> (Option<Ranking>, Vec<Ranking>) {
        let Some(baseline) = self.baseline_of(tried) else { return (None, Vec::new()) };
        let others = scores.iter().filter(|score| !columns.contains(score));
        let metrics: Vec<String> = columns.iter().chain(others).cloned().collect();
        rankings(tried, &Criteria { metrics: &metrics, goals, baseline })
    }

    /// `None` if nothing is compared.
    fn baseline_of<'a>(&'a self, tried: &[Tried<'a>]) -> Option<&'a str> {
        let variants = || tried.iter().flat_map(|(table, _)| &table.variants);
        let uncompared = variants().find(|variant| variant.against.is_none()).map(|variant| &variant.name);
        // A baseline that lost its tuning has given way to the winner, which is compared with no other.
        let named = self.baseline.as_ref().filter(|name| variants().any(|variant| variant.name == **name));
        let baseline = named.or(uncompared).or(self.baseline.as_ref())?;
        variants().any(|variant| variant.against.is_some()).then_some(baseline)
    }

    fn tabulate(&self, table: &TableEntry, variants: &[VariantTrials<'_>]) -> ResultTable {
        let (recordings, seeds) = (table.inputs.len(), table.seeds.len());
        ResultTable {
            dataset: table.dataset.clone(),
            simulated: table.simulated,
            is_for_tuning: table.role == Role::Tune,
            cut: table.cut_names(),
            recordings,
            seeds,
            samples: if table.variants.iter().all(|variant| variant.generator.makes_samples()) {
                table.samples.unwrap_or(self.samples)
            } else {
                0
            },
            rows: match recordings {
                1 => compare(variants, table.cuts.len(), Unit::Seed),
                _ => compare(variants, table.cuts.len() * seeds, Unit::Recording),
            },
        }
    }

    fn columns_of(&self, tables: &[ResultTable]) -> Result<Vec<String>> {
        let scored = || tables.iter().map(|table| table.rows.iter().find(|row| row.failure.is_none()));
        let names = score_names(tables);
        // Studies have scores of their own, so a column may be that of a table that failed, or was skipped.
        let is_complete = scored().all(|row| row.is_some()) && !self.lacks_some_scores;
        let wanted = self
            .columns
            .iter()
            .map(|name| ("columns", name))
            .chain(self.plot.iter().flatten().map(|name| ("plot", name)));
        match wanted.into_iter().find(|(_, name)| is_complete && !names.contains(name)) {
            Some((key, name)) => {
                Err(Error::input(format!("{}: `{key}`", self.experiment.file), unknown_name("score", name, &names)))
            }
            None if self.columns.is_empty() => Ok(names),
            None => Ok(self.columns.clone()),
        }
    }
}

/// The phases of a variant that is a configuration.
fn phases_of(variant: &VariantEntry) -> Option<&Vec<Value>> {
    let Generator::Config(config) = &variant.generator else { return None };
    config["phases"].as_array()
}

/// Whether another variant differs from it in nothing but its ordering or contraction.
fn has_twin(variant: &VariantEntry, all: &[VariantEntry]) -> bool {
    let rest = |own: &VariantEntry| {
        let Generator::Config(config) = &own.generator else { return None };
        let mut rest = config.clone();
        rest["phases"] = phases_of(own)?.iter().map(|phase| phase["expand"].clone()).collect();
        Some(rest)
    };
    let own = rest(variant);
    all.iter().any(|other| phases_of(other) != phases_of(variant) && rest(other) == own)
}

/// Whether its depth is more than its states could reach, so that only `max_states` can end an expansion.
fn has_no_depth(variant: &VariantEntry) -> bool {
    let is_unbounded = |phase: &Value| phase["expand"]["depth"].as_u64() >= phase["expand"]["max_states"].as_u64();
    phases_of(variant).is_some_and(|phases| phases.iter().all(is_unbounded))
}

fn score_names(tables: &[ResultTable]) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    let scored = tables.iter().filter_map(|table| table.rows.iter().find(|row| row.failure.is_none()));
    for estimate in scored.flat_map(|row| &row.estimates) {
        if !names.contains(&estimate.metric) {
            names.push(estimate.metric.clone());
        }
    }
    names
}

/// A variant that failed has none.
fn trial_scores((table, variants): &Tried<'_>) -> Vec<TrialScores> {
    let mut all = Vec::new();
    for own in *variants {
        for (findings, (recording, seed, cut)) in own.findings.iter().flatten().zip(table.trials()) {
            all.push(TrialScores {
                dataset: table.dataset.clone(),
                recording: table.recording(recording).name,
                cut: table.cuts[cut].clone(),
                variant: own.variant.name.clone(),
                seed,
                scores: findings.scores.clone(),
            });
        }
    }
    all
}

/// A variant's trials, up to the first that failed. A mean of only those that finished would flatter it.
fn gather<'a>(
    table: &TableEntry,
    variant: &'a VariantEntry,
    record: &dyn Fn(&str) -> Result<Record>,
    timings: &mut Vec<Timing>,
) -> Result<VariantTrials<'a>> {
    let (mut all, mut total_seconds) = (Vec::new(), 0.0);
    for (key, (recording, seed, cut)) in variant.trials.iter().zip(table.trials()) {
        let Record { seconds, peak_bytes, outcome } = record(key)?;
        let (dataset, cut) = (table.dataset.clone(), table.cuts[cut].clone());
        timings.push(Timing {
            dataset,
            cut,
            variant: variant.name.clone(),
            recording,
            seed,
            seconds,
            peak_mebibytes: peak_bytes >> 20,
        });
        total_seconds += seconds;
        match outcome {
            Ok(findings) => all.push(findings),
            Err(error) => return Ok(VariantTrials { variant, findings: Err(error), seconds: None }),
        }
    }
    Ok(VariantTrials { variant, seconds: Some(total_seconds / all.len() as f64), findings: Ok(all) })
}
