mod findings;
mod run;
mod summary;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use clap::Args;
use rayon::prelude::*;
use skx_cluster::{Millis, Percent, Repacking, StartupDelay, UsageShape, Workload, remove_nodes};
use skx_core::{Error, NonNegative, Progress, Result, Seed};
use skx_lab::{Setting, open_placement};
use skx_report::PAGE;

use self::findings::Findings;
use self::run::Run;
use super::arguments::{TableArguments, any_seconds, by_name, trace_files};
use super::inputs::{read_nodes, read_workload};
use crate::report_folder::ReportFolder;
use crate::status::Status;
use crate::terminal::Terminal;

/// Replay traces on a simulated cluster, and report waits and utilisation
#[derive(Args)]
#[command(after_help = "docs/replay.md says how objects become pods, and what the scheduler leaves out.\n\n\
                        Example:\n  skx replay recording.sktrace --nodes small --remove-nodes 0,25,50 --wait-limit 30s")]
pub struct Replay {
    /// SimKube traces, or folders of them. Each is replayed on its own, and many get a summary
    #[arg(required = true, value_name = "TRACE")]
    traces: Vec<PathBuf>,
    /// A TOML file of node pools, Alibaba's node CSV, the output of `kubectl get nodes -o json`, or a shipped cluster:
    /// small, gpu, alibaba-2025 or google-2011
    #[arg(long, value_name = "NAME|FILE")]
    nodes: String,
    /// first-fit, best-fit, least-allocated, most-allocated, least-fragmentation, learned, random-fit, a library's, or
    /// a file that `skx train` wrote
    #[arg(long, value_name = "NAME|FILE", default_value = "least-allocated")]
    placement: String,
    /// Change one option of the placement
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<Setting>,
    /// Replay once for each of these percentages, with that many nodes removed at random
    #[arg(long, value_name = "PERCENT,...", value_delimiter = ',', default_value = "0")]
    remove_nodes: Vec<Percent>,
    /// Also find the fewest nodes that place every pod, and 95% of them within this time, such as 0s or 2m
    #[arg(long, value_name = "TIME", value_parser = any_seconds)]
    wait_limit: Option<f64>,
    /// The time from a pod's binding until it runs, or a file with what `skx diagnose startup --json` printed
    /// [default: none]
    #[arg(long, value_name = "TIME|FILE")]
    startup_delay: Option<String>,
    /// Plan migrations that free nodes
    #[arg(long, conflicts_with = "usage")]
    repack: bool,
    /// Repack the cluster as it is this long after the start [default: the end; if nothing runs then, the busiest time]
    #[arg(long, value_name = "TIME", value_parser = any_seconds, requires = "repack")]
    at: Option<f64>,
    /// The files are usage samples: replay each container with its `recorded` usage, or with its `mean`
    #[arg(long, value_name = "SHAPE", value_parser = by_name::<UsageShape>)]
    usage: Option<UsageShape>,
    #[command(flatten)]
    table: TableArguments,
    /// Fixes the nodes that are removed, the delays, and the placement's own draws
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Also write report.html, and its figures as SVG, to this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

fn startup_delay(text: &str) -> Result<StartupDelay> {
    #[derive(serde::Deserialize)]
    struct Diagnosis {
        fit: Option<StartupDelay>,
    }

    match any_seconds(text) {
        Ok(seconds) => Ok(StartupDelay { median_seconds: NonNegative(seconds), sigma: NonNegative(0.0) }),
        Err(cause) if !Path::new(text).exists() => Err(Error::input("--startup-delay", format!("{cause}, nor a file"))),
        Err(_) => {
            let found: Diagnosis = serde_json::from_slice(&skx_formats::read_text(text.as_ref())?)
                .map_err(|error| Error::input(text, error))?;
            found.fit.ok_or_else(|| {
                Error::input(
                    text,
                    "it has no `fit`, which `skx diagnose startup --json` gives for pods that turned ready",
                )
            })
        }
    }
}

impl Replay {
    pub fn run(self, terminal: &Terminal) -> Result<Status> {
        let folder = self.out.as_deref().map(ReportFolder::for_page).transpose()?;
        let (placement, nodes) = (open_placement(&self.placement, &self.set)?, read_nodes(&self.nodes, terminal)?);
        let mut replay = skx_cluster::Replay::new(&*placement, Seed(self.seed));
        replay.startup = self.startup_delay.as_deref().map(startup_delay).transpose()?;
        let workloads = self.workloads(terminal)?;
        let cases: Vec<_> = workloads
            .iter()
            .flat_map(|own| self.remove_nodes.iter().enumerate().map(move |level| (own, level)))
            .collect();
        terminal.begin("replaying", cases.len() as u64);
        let runs = cases.into_par_iter().map(|((name, workload, is_simulated), (index, &level))| {
            let left = remove_nodes(&nodes, level, Seed(self.seed));
            let outcome = replay.run(workload, &left)?;
            let at = self.at.map(|seconds| (seconds * 1e3) as Millis);
            if at.is_some_and(|at| at > outcome.end) {
                return Err(Error::input("--at", format!("the replay of {name} ends at {} s", outcome.end / 1000)));
            }
            let repacking = self.repack.then(|| Repacking::plan(workload, &left, &outcome, at));
            let limit = if index == 0 { self.wait_limit } else { None };
            let sizing = limit.map(|limit| replay.size(workload, &nodes, limit)).transpose()?;
            terminal.advance(1);
            Ok(Run { name, is_simulated: *is_simulated, workload, level, nodes: left, outcome, sizing, repacking })
        });
        let runs: Vec<Run<'_>> = runs.collect::<Result<_>>()?;
        if replay.startup.is_some() && runs.iter().any(|run| matches!(run.sizing, Some(None))) {
            terminal.note("the start-up delay counts as waiting, and no number of nodes shortens it");
        }
        let findings = Findings {
            placement: placement.typetag_name(),
            wait_limit: self.wait_limit,
            levels: &self.remove_nodes,
            runs,
        };
        if let Some(folder) = &folder {
            folder.write_page(&findings.page()?)?;
        }
        let saved = self.out.iter().map(|out| format!("Saved {}.\n", out.join(PAGE.0).display()));
        terminal.show(&findings.to_json(), || {
            findings.tables().iter().map(|table| table.to_terminal()).chain(saved).collect::<Vec<_>>().join("\n")
        })?;
        Ok(Status::Done)
    }

    /// Each with its name, and whether it is simulated.
    fn workloads(&self, terminal: &Terminal) -> Result<Vec<(String, Workload, bool)>> {
        let Some(shape) = self.usage else {
            self.table.refuse("it needs --usage")?;
            let mut told = HashSet::new();
            let read = |path: PathBuf| {
                read_workload(&path, &mut told, terminal)
                    .map(|(own, is_simulated)| (path.display().to_string(), own, is_simulated))
            };
            return trace_files(&self.traces)?.into_iter().map(read).collect();
        };
        let workload = Workload::of_usage(&self.table.read_usage(&self.traces, terminal)?, shape, None);
        workload.notes.iter().for_each(|note| terminal.note(note));
        Ok(vec![(self.traces[0].display().to_string(), workload, false)])
    }
}
