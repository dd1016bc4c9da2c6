use std::collections::BTreeSet;
use std::path::PathBuf;

use clap::{Args, value_parser};
use serde_json::json;
use skx_core::{BuildOptions, ExpansionStop, Length, Model, Origin, Phase, Result, Seconds, Seed, Trace};

use super::arguments::{ConfigArguments, MAX_SAMPLES, trace_files};
use super::inputs::read_trace;
use super::simulated_cluster::SimulatedCluster;
use crate::output::{TraceFolder, WrittenTrace};
use crate::status::Status;
use crate::terminal::{Terminal, counted};

/// The most that the reader of a trace takes.
const MAX_EVENTS: u64 = 100_000_000;
/// An output that is more times as long as the input than this gets a warning. A day may stand for a week.
const MAX_TIMES_LONGER: i64 = 10;

/// Make synthetic traces from real ones
#[derive(Args)]
#[command(after_help = "Example:\n  skx generate recording.sktrace --samples 100 --duration 1h --out synthetic")]
pub struct Generate {
    /// SimKube traces, or folders of them. Several are runs of one application, and the samples start from each in turn
    #[arg(required = true, value_name = "TRACE")]
    traces: Vec<PathBuf>,
    /// The folder for trace-000.sktrace and so on
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// How many traces to make
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=MAX_SAMPLES))]
    samples: u32,
    /// How long each lasts, such as 90s, 1h or 7d [default: as long as the input]
    #[arg(long, conflicts_with = "events")]
    duration: Option<Seconds>,
    /// End each after this many change events instead
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=MAX_EVENTS))]
    events: Option<u64>,
    /// With the input and the configuration, this fixes every byte of the output
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Start from the input's last state and time, not its first
    #[arg(long = "continue")]
    continues: bool,
    #[command(flatten)]
    config: ConfigArguments,
    /// Make X times as many workloads and arrivals, each with its own history
    #[arg(long, value_name = "X", default_value_t = 1.0)]
    scale: f64,
    /// Rebuild every object from an allow-list, with no name, label, image or other text of the input
    #[arg(long)]
    anonymize: bool,
    /// Also learn from this trace, or folder: another run of the same workloads, or any other. None of its objects appear in the output
    #[arg(long, value_name = "TRACE")]
    prior: Vec<PathBuf>,
    #[command(flatten)]
    cluster: SimulatedCluster,
}

impl Generate {
    pub fn run(self, terminal: &Terminal) -> Result<Status> {
        let (files, prior_files) = (trace_files(&self.traces)?, trace_files(&self.prior)?);
        if self.continues && files.len() > 1 {
            let cause = "it takes one trace, since there is one last state; give the other runs with --prior";
            return Err(skx_core::Error::input("--continue", cause));
        }
        let config = self.config.resolve()?;
        let folder = TraceFolder::claim(&self.out, self.samples, &[&files[..], &prior_files].concat())?;
        let read = |paths: &[PathBuf]| paths.iter().map(|path| read_trace(path, terminal)).collect::<Result<Vec<_>>>();
        let (mut traces, mut prior) = (read(&files)?, read(&prior_files)?);
        if self.anonymize {
            let left_out;
            // Together, so that a workload has one name in all runs.
            (traces, left_out) = skx_formats::anonymize(&[traces, prior].concat())?;
            prior = traces.split_off(files.len());
            if !left_out.is_empty() {
                terminal.warn(format!(
                    "--anonymize leaves out these kinds, which have no allow-list: {}",
                    Vec::from_iter(left_out).join(", ")
                ));
            }
        }
        let origin = if self.continues { Origin::LastState } else { Origin::FirstState };
        let mut options = BuildOptions::new(origin, Seed(self.seed));
        (options.prior, options.scale, options.progress) = (&prior, self.scale, terminal);
        let model = Model::build(traces, config.clone(), options)?;
        warn_about_input(&model, terminal);
        self.cluster.warn_about_removals(&model.observed().catalog, terminal);

        let length = self.duration.map(Length::Duration).or(self.events.map(Length::Events)).unwrap_or(Length::AsInput);
        if length == Length::AsInput && model.observed().duration() == 0 {
            terminal.warn("the input lasts 0 s, and so will the output; pass --duration");
        }
        let written = folder.write(&self.cluster.provided, terminal, |index| model.sample(index, length))?;
        self.warn_about_output(&written, terminal);
        warn_about_reach(&model, &written, terminal);
        let scopes: Vec<_> = model
            .graphs()
            .iter()
            .map(|graph| json!({ "scope": graph.scope().describe(), "phases": graph.phases() }))
            .collect();
        let data = json!({ "traces": written, "seed": self.seed, "config": *config, "scopes": scopes });
        terminal.show(&data, || self.summary(&model, &written))?;
        Ok(Status::Done)
    }

    fn warn_about_output(&self, written: &[WrittenTrace], terminal: &Terminal) {
        let short = written.iter().filter(|trace| self.events.is_some_and(|events| trace.events < events)).count();
        if short > 0 {
            terminal.warn(format!("{} ran out of changes before --events was reached", counted(short, "trace")));
        }
        let held = written.iter().filter(|trace| trace.held_scopes > 0).count();
        if held > 0 {
            terminal.warn(format!(
                "in {}, a walk reached a state with no exit and held it to the end",
                counted(held, "trace")
            ));
        }
    }

    fn summary(&self, model: &Model, written: &[WrittenTrace]) -> String {
        let mut text = String::new();
        let graphs = model.graphs();
        for index in 0..graphs.first().map_or(0, |graph| graph.phases().len()) {
            let sum =
                |figure: fn(&Phase) -> f64| graphs.iter().map(|graph| figure(&graph.phases()[index])).sum::<f64>();
            text += &format!(
                "Phase {}: {} expanded to {} states and contracted to {}; {} edges added, {:.1}% of the mass moved, event rate x{:.2}.\n",
                index + 1,
                counted(graphs.len(), "graph"),
                sum(|phase| phase.expansion.states as f64),
                sum(|phase| phase.contraction.states as f64),
                sum(|phase| phase.contraction.edges_added as f64),
                100.0 * sum(|phase| phase.contraction.mass_moved) / graphs.len() as f64,
                sum(|phase| phase.contraction.event_rate_ratio) / graphs.len() as f64,
            );
        }
        let events = written.iter().map(|trace| trace.events as f64).sum::<f64>() / written.len() as f64;
        text + &format!(
            "Wrote {} to {}, with {events:.1} change events on average.\n",
            counted(written.len(), "trace"),
            self.out.display()
        )
    }
}

fn warn_about_input(model: &Model, terminal: &Terminal) {
    let observed = model.observed();
    if observed.traces.iter().all(|trace| trace.later_changes().is_empty()) {
        terminal.warn("nothing changes in the input, so there is no change to learn from");
    }
    let cut_short = |phase: &Phase| phase.expansion.stop == ExpansionStop::MaxStates;
    let count = model.graphs().iter().filter(|graph| graph.phases().iter().any(cut_short)).count();
    if count > 0 {
        terminal
            .warn(format!("expansion stopped at expand.max_states in {}, short of its depth", counted(count, "graph")));
    }
}

/// Where the output goes beyond what the input can speak for.
fn warn_about_reach(model: &Model, written: &[WrittenTrace], terminal: &Terminal) {
    let observed = model.observed();
    let input = observed.traces.iter().map(Trace::duration).max().unwrap_or(0);
    let duration = |(trace, input): (&WrittenTrace, &Trace)| trace.end - observed.origin.time(input);
    let output = written.iter().zip(observed.traces.iter().cycle()).map(duration).max().unwrap_or(0);
    if input > 0 && output > MAX_TIMES_LONGER * input {
        terminal.warn(format!(
            "the input is far shorter than the output: {input} s against {output} s. The output repeats the kinds of \
             episode that the input has, and lacks any slower cycle, trend or rarer peak"
        ));
    }
    let workloads: BTreeSet<_> = written.iter().flat_map(|trace| &trace.at_ceiling).collect();
    if let Some(first) = workloads.first() {
        terminal.warn(format!(
            "in {}, a workload stayed at the most replicas that its graph has ({} in all, such as {}); raise \
             actions.headroom, expand.depth or expand.max_states to let them go further",
            counted(written.iter().filter(|trace| !trace.at_ceiling.is_empty()).count(), "trace"),
            workloads.len(),
            observed.catalog.key(**first)
        ));
    }
}
