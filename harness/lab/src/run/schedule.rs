//! Hands the missing trials to an executor, and stores each as it ends.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use serde::Serialize;
use skx_core::{Error, PluginInfo, Progress, Result, Seconds};

use crate::analysis::tabulation::Outcome;
use crate::digest::HashedFile;
use crate::run::exchange::is_kept_in;
use crate::run::executor::{Executor, Exit, Input, Job, Local};
use crate::run::plan::Plan;
use crate::run::store::Store;
use crate::run::trial::Record;
use crate::run::worker::Work;
use crate::spec::dataset::Role;
use crate::spec::limits::Limits;

/// A plan, and those of its trials that have ended.
#[derive(Debug)]
pub struct Pending<'a> {
    plan: &'a Plan,
    store: &'a Store,
    records: HashMap<&'a str, Record>,
    damaged: Vec<PathBuf>,
}

/// How far one variant is on one data set.
#[derive(Debug, Serialize)]
pub struct Standing<'a> {
    /// The data set's name.
    pub dataset: &'a str,
    /// Where it is cut.
    pub cut: String,
    /// The variant's name.
    pub variant: &'a str,
    /// How many trials it has.
    pub trials: usize,
    /// How many of them have ended.
    pub stored: usize,
}

impl<'a> Pending<'a> {
    /// Takes from the store each trial that succeeded within the plan's limits, unless the run is to be `fresh`.
    pub fn new(plan: &'a Plan, store: &'a Store, fresh: bool) -> Self {
        let stands = |record: &Record| {
            record.outcome.is_ok() && plan.manifest.limits.check(record.seconds, record.peak_bytes).is_ok()
        };
        let lacks_samples = |job: &Job| job.request.folders.keep_in.as_ref().is_some_and(|folder| !is_kept_in(folder));
        let jobs = plan.groups.iter().flat_map(|group| &group.jobs);
        let wanted_again: HashSet<&str> =
            jobs.filter(|(_, job)| lacks_samples(job)).map(|(key, _)| key.as_str()).collect();
        let (mut records, mut damaged) = (HashMap::new(), Vec::new());
        for key in keys(plan).into_iter().filter(|key| !fresh && !wanted_again.contains(key)) {
            match store.get(key) {
                Some(record) => records.extend(stands(&record).then_some((key, record))),
                None => damaged.extend(Some(store.path(key)).filter(|path| path.exists())),
            }
        }
        damaged.sort();
        Self { plan, store, records, damaged }
    }

    /// The files of the stored trials that are not as they were written. Those trials count as missing.
    pub fn damaged(&self) -> &[PathBuf] {
        &self.damaged
    }

    /// How many different trials have ended, and how many are missing.
    pub fn counts(&self) -> (usize, usize) {
        (self.records.len(), self.needed().iter().filter(|key| !self.records.contains_key(**key)).count())
    }

    /// The keys of all trials, less those of the variants that lost their tuning, once that is known.
    fn needed(&self) -> HashSet<&'a str> {
        let mut all = keys(self.plan);
        if let Ok((tables, Some(_))) = self.plan.manifest.after_tuning(&|key| self.record(key)) {
            let variants = tables.iter().flat_map(|table| &table.variants);
            let shown: HashSet<&str> = variants.flat_map(|variant| &variant.trials).map(String::as_str).collect();
            all.retain(|key| shown.contains(key));
        }
        all
    }

    fn record(&self, key: &str) -> Result<Record> {
        self.records.get(key).cloned().ok_or_else(|| Error::input(key, "this trial has not run"))
    }

    /// The same for each variant in each table.
    pub fn standings(&self) -> Vec<Standing<'a>> {
        let variants = self
            .plan
            .manifest
            .tables
            .iter()
            .flat_map(|table| table.variants.iter().map(move |variant| (table, variant)));
        let standing = variants.map(|(table, variant)| Standing {
            dataset: &table.dataset,
            cut: table.cut_names(),
            variant: &variant.name,
            trials: variant.trials.len(),
            stored: variant.trials.iter().filter(|key| self.records.contains_key(key.as_str())).count(),
        });
        standing.collect()
    }

    /// Runs the missing trials. Those of the tuning data come first, and decide which of the others are needed.
    pub fn run(&mut self, executor: &mut dyn Executor, progress: &dyn Progress) -> Result<()> {
        let tuning = self.plan.manifest.tables.iter().filter(|table| table.role == Role::Tune);
        let tuning: HashSet<&str> =
            tuning.flat_map(|table| &table.variants).flat_map(|variant| &variant.trials).map(String::as_str).collect();
        if !tuning.is_empty() {
            self.run_some("tuning trials", &tuning, executor, progress)?;
        }
        self.run_some("trials", &self.needed(), executor, progress)
    }

    /// In order. Those after a variant's first failure are left out, since it gets no figures.
    fn run_some(
        &mut self,
        name: &str,
        keys: &HashSet<&str>,
        executor: &mut dyn Executor,
        progress: &dyn Progress,
    ) -> Result<()> {
        let groups = &self.plan.groups;
        let jobs: Vec<_> = groups
            .iter()
            .enumerate()
            .flat_map(|(group, own)| own.jobs.iter().map(move |(key, job)| (group, key.as_str(), job)))
            .filter(|(_, key, _)| keys.contains(key))
            .collect();
        let (mut running, mut retried, mut failed) = (HashSet::new(), HashSet::new(), vec![false; groups.len()]);
        let mut upcoming = jobs.iter().enumerate();
        progress.begin(name, keys.iter().filter(|key| !self.records.contains_key(**key)).count() as u64);
        loop {
            while running.len() < executor.capacity()
                && let Some((id, &(group, key, job))) = upcoming.next()
            {
                if let Some(record) = self.records.get(key) {
                    failed[group] |= record.outcome.is_err();
                } else if failed[group] {
                    progress.advance(1);
                } else if running.insert(key) {
                    executor.submit(id, job)?;
                }
            }
            if running.is_empty() {
                return Ok(());
            }
            let (id, exit) = executor.wait()?;
            let (group, key, job) = jobs[id];
            // The process may have been ended from outside, as on a machine that is being taken away.
            if exit.reply.is_none() && retried.insert(id) {
                executor.submit(id, job)?;
                continue;
            }
            let record = record_of(&exit, &groups[group].suspects);
            self.store.put(key, &record)?;
            failed[group] |= record.outcome.is_err();
            self.records.insert(key, record);
            running.remove(key);
            progress.advance(1);
        }
    }

    /// The results, once no trial is missing.
    pub fn outcome(&self) -> Result<Outcome> {
        self.plan.manifest.outcome_from(&|key| self.record(key))
    }

    /// Removes from the store all trials that are not this plan's.
    pub fn drop_others(&self) -> Result<()> {
        self.store.keep_only(&keys(self.plan))
    }
}

fn keys(plan: &Plan) -> HashSet<&str> {
    plan.groups.iter().flat_map(|group| &group.jobs).map(|(key, _)| key.as_str()).collect()
}

/// A crash or a passed limit does not say whose it was, so its error names each plugin that came from a library.
fn record_of(exit: &Exit, suspects: &[&str]) -> Record {
    let with_suspects = |error: Error| {
        let names: Vec<String> = suspects.iter().map(|name| format!("`{name}`")).collect();
        if names.is_empty() { error } else { error.within(format!("with plugin {}", names.join(" and "))) }
    };
    match exit.reply.as_ref().and_then(|reply| serde_json::from_str(reply).ok()) {
        Some(Record { seconds, peak_bytes, outcome: Err(limit @ Error::Limit(_)) }) => {
            Record { seconds, peak_bytes, outcome: Err(with_suspects(limit)) }
        }
        Some(record) => record,
        None => {
            let how =
                if exit.code < 0 { format!("signal {}", -exit.code) } else { format!("exit status {}", exit.code) };
            let crash = Error::Plugin(format!("its process crashed, with {how}"));
            Record { seconds: 0.0, peak_bytes: 0, outcome: Err(with_suspects(crash)) }
        }
    }
}

/// Runs the conformance suite on a library's plugin, in a process of its own. The inner error is the plugin's.
pub fn check_in_isolation(plugin: &PluginInfo, time: Seconds) -> Result<Result<()>> {
    let libraries: Vec<_> = plugin.library.iter().map(|path| HashedFile::read(path)).collect::<Result<_>>()?;
    let (work, limits) = (Work::Conformance(plugin.kind, plugin.name.clone()), Limits { time, memory_bytes: None });
    let mut executor = Local::new(1);
    executor.submit(0, &Job::new(work, limits, Input::new(Vec::new()), libraries))?;
    Ok(record_of(&executor.wait()?.1, &[&plugin.name]).outcome.map(drop))
}
