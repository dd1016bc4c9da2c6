use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use serde_json::json;
use skx_core::{Error, Result};
use skx_lab::{Dask, Executor, Experiment, Local, Manifest, Outcome, Pending, Plan, Setting, Store};
use skx_report::{Table, records_csv, results_in_full, results_on_one_screen, wrapped};

use crate::data_sets;
use crate::program::PROGRAM;
use crate::report_folder::{ReportFolder, SAMPLES, first_difference, stale_files, table_files};
use crate::status::Status;
use crate::terminal::{Terminal, counted};

const USUAL_FILE: &str = "experiment.toml";

/// Run an experiment's missing trials, print its answer, and write its tables and report
#[derive(Args)]
#[command(after_help = "Data sets are looked for under SKX_DATA_DIR, or else in the user's cache folder.\n\n\
                        Example:\n  skx run nd-vs-metric")]
pub struct Run {
    /// An experiment file, a folder with an experiment.toml, or a shipped one: nd-vs-metric, realism, ablation, multi-phase,
    /// benchmark, scheduling-fidelity, what-if, autoscalers, mean-usage or placement
    #[arg(default_value = USUAL_FILE)]
    experiment: String,
    /// The folder for the tables, the report and the result store [default: runs/NAME]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Change a key of the experiment, such as seeds=10, or of every variant, such as expand.depth=2
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<Setting>,
    /// Run every trial again, and then drop all others from the store
    #[arg(long)]
    fresh: bool,
    /// Check the file and the data, and list the trials, but run and write nothing
    #[arg(long, conflicts_with = "check")]
    dry_run: bool,
    /// Write nothing, and exit 1 if the tables differ from those that are saved in the folder
    #[arg(long)]
    check: bool,
    /// Print every table, and not only the answer and the ranking
    #[arg(long)]
    full: bool,
    /// Save each trial's prefix, tail and samples as CSV, under samples/ in the folder
    #[arg(long, conflicts_with_all = ["check", "dry_run"])]
    keep_samples: bool,
    /// Where the trials run
    #[arg(long, value_enum, default_value = "local")]
    executor: ExecutorName,
    /// The Dask scheduler, such as tcp://127.0.0.1:8786 [default: DASK_SCHEDULER_ADDRESS]
    #[arg(long, value_name = "ADDRESS")]
    scheduler: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum ExecutorName {
    /// On this machine
    Local,
    /// On a Dask cluster whose workers have this skx binary
    Dask,
}

impl Run {
    pub fn run(self, jobs: Option<usize>, terminal: &Terminal) -> Result<Status> {
        if self.scheduler.is_some() && self.executor != ExecutorName::Dask {
            return Err(Error::input("--scheduler", "it needs --executor dask"));
        }
        if self.keep_samples && self.executor == ExecutorName::Dask {
            return Err(Error::input(
                "--keep-samples",
                "the samples stay where the trials run, so it needs --executor local",
            ));
        }
        let is_shipped = PROGRAM.shipped.experiments.iter().any(|(name, _)| *name == self.experiment);
        let home = Some(Path::new(&self.experiment)).filter(|path| path.is_dir() && !is_shipped);
        let file = home.map_or(self.experiment.clone(), |home| home.join(USUAL_FILE).display().to_string());
        if file == USUAL_FILE && !Path::new(USUAL_FILE).exists() {
            return Err(Error::Input(format!(
                "there is no {USUAL_FILE} here; name an experiment, or start one with `skx init`"
            )));
        }
        let experiment = Experiment::open(&file, &self.set, &PROGRAM)?;
        let out =
            self.out.clone().unwrap_or_else(|| home.unwrap_or(Path::new("")).join("runs").join(experiment.name()));
        let folder = if self.check { ReportFolder::to_check(&out)? } else { ReportFolder::for_run(&out)? };
        let mut plan = Plan::new(&experiment, data_sets::folder().as_deref(), &PROGRAM)?;
        let index = self.keep_samples.then(|| folder.claim_samples_index()).transpose()?;
        let kept = if self.keep_samples { plan.keep_samples_in(&out.join(SAMPLES))? } else { Vec::new() };
        let store = if self.check || self.dry_run { Store::read_only(&out)? } else { Store::lock(&out)? };
        let mut pending = Pending::new(&plan, &store, self.fresh);
        store.warning().iter().for_each(|warning| terminal.warn(warning));
        if let [first, ..] = pending.damaged() {
            let count = counted(pending.damaged().len(), "stored trial");
            terminal.warn(format!("{} is damaged; that makes {count} to run again", first.display()));
        }
        let (stored, missing) = pending.counts();
        let status = if self.dry_run {
            list_trials(&pending, terminal)
        } else {
            if missing > 0 {
                pending.run(&mut *self.executor(jobs, &plan, terminal)?, terminal)?;
            }
            let (outcome, ran) = (pending.outcome()?, pending.counts().0 - stored);
            if self.check {
                check(&outcome, &out, terminal)
            } else {
                folder.write_run(&plan.manifest, &outcome)?;
                if let Some(index) = index {
                    let whole: Vec<_> = kept.iter().filter(|trial| trial.is_in(&out.join(SAMPLES))).collect();
                    index.write_text(&records_csv(&whole)?)?;
                }
                if self.fresh {
                    pending.drop_others()?;
                }
                let ending = format!(
                    "Ran {} and took {stored} from the store. Saved in {}.",
                    counted(ran, "trial"),
                    out.display()
                );
                let mut data = json!(outcome.results);
                data["trials"] = json!({ "ran": ran, "stored": stored });
                terminal.show(&data, || results_text(&outcome, self.full, &ending))?;
                Ok(tell_of_failures(&outcome, terminal))
            }
        };
        plan.warnings.iter().for_each(|warning| terminal.warn(warning));
        if !plan.skipped.is_empty() {
            terminal.note(how_to_get(&plan.skipped)?);
        }
        status
    }

    fn executor(&self, jobs: Option<usize>, plan: &Plan, terminal: &Terminal) -> Result<Box<dyn Executor>> {
        if self.executor == ExecutorName::Local {
            return Ok(Box::new(Local::new(rayon::current_num_threads())));
        }
        let dask = Dask::connect(self.scheduler.as_deref(), jobs, plan)?;
        if dask.threads() == 0 {
            terminal.note("the cluster has no worker yet; the trials wait for one");
        }
        Ok(Box::new(dask))
    }
}

/// The results, and then `ending`.
pub fn results_text(outcome: &Outcome, in_full: bool, ending: &str) -> String {
    if in_full {
        format!("{}\n{}", results_in_full(&outcome.results), wrapped("", ending))
    } else {
        let ending = wrapped("", &format!("{ending} --full prints every table."));
        format!("{}\n{ending}", results_on_one_screen(&outcome.results))
    }
}

/// Shows the warnings and the failed variants, and gives the status that they make.
pub fn tell_of_failures(outcome: &Outcome, terminal: &Terminal) -> Status {
    outcome.warnings.iter().for_each(|warning| terminal.warn(warning));
    outcome.failures.iter().for_each(|failure| terminal.error(failure));
    match &outcome.failures[..] {
        [] => Status::Done,
        failures if failures.iter().all(|failure| matches!(failure, Error::Limit(_))) => Status::LimitReached,
        _ => Status::Findings,
    }
}

fn list_trials(pending: &Pending<'_>, terminal: &Terminal) -> Result<Status> {
    let (standings, (stored, missing)) = (pending.standings(), pending.counts());
    terminal.show(
        &json!({ "variants": standings, "trials": stored + missing, "stored": stored, "missing": missing }),
        || {
            let mut table = Table::new("", ["dataset", "cut", "variant", "trials", "stored"]);
            for own in &standings {
                table.rows.push(vec![
                    own.dataset.into(),
                    own.cut.clone(),
                    own.variant.into(),
                    own.trials.to_string(),
                    own.stored.to_string(),
                ]);
            }
            format!(
                "{}\nA run would do {} and take {stored} from the store.\n",
                table.to_terminal(),
                counted(missing, "trial")
            )
        },
    )?;
    Ok(Status::Done)
}

fn check(outcome: &Outcome, out: &Path, terminal: &Terminal) -> Result<Status> {
    let (mut compared, mut differences) = (Vec::new(), Vec::new());
    let tables = table_files(outcome)?;
    // A folder that is no run's may publish only some files, but a paper's tables go together.
    let is_run = out.join(Manifest::FILE).exists();
    let is_due = |path: &Path| is_run || path.iter().next().is_some_and(|first| out.join(first).exists());
    for table in tables.iter().filter(|table| is_due(&table.path)) {
        differences.extend(first_difference(&out.join(&table.path), &table.text)?);
        compared.push(table.path.display().to_string());
    }
    let stale = stale_files(out, "tables", &tables).into_iter();
    differences.extend(stale.map(|path| format!("{}: the run gives no such table", path.display())));
    let verdict = if differences.is_empty() { "are as saved" } else { "differ from those saved" };
    let data = json!({ "same": differences.is_empty(), "compared": compared, "differences": differences });
    terminal.show(&data, || {
        format!("The tables {verdict} in {} ({}).\n", out.display(), counted(compared.len(), "file"))
    })?;
    differences.iter().for_each(|difference| terminal.error(&Error::Input(difference.clone())));
    let status = tell_of_failures(outcome, terminal);
    Ok(if differences.is_empty() { status } else { Status::Findings })
}

/// One line on the data sets that were skipped, from their names and missing files.
fn how_to_get(skipped: &[(String, PathBuf)]) -> Result<String> {
    let names: Vec<&str> = skipped.iter().map(|(name, _)| name.as_str()).collect();
    let mut published = data_sets::all()?;
    // A missing path may have `*` in it, so it goes by its first folder.
    let is_like = |own: &str, missing: &Path| Path::new(own).iter().next() == missing.iter().next();
    published.retain(|set| skipped.iter().any(|(_, file)| set.files.iter().any(|own| is_like(&own.path, file))));
    let remedy = match published.iter().map(|set| set.name.as_str()).collect::<Vec<_>>().join(" ") {
        sets if sets.is_empty() => format!("put {} under SKX_DATA_DIR", skipped[0].1.display()),
        sets => format!("get the data with `skx data fetch {sets}`, or point SKX_DATA_DIR at it"),
    };
    Ok(format!("skipped {}; {remedy}", names.join(", ")))
}
