mod findings;

use std::path::PathBuf;
use std::sync::Arc;

use clap::{Args, value_parser};
use rayon::prelude::*;
use skx_cluster::{Pool, Replay, Workload};
use skx_core::calendar::DAY;
use skx_core::{
    BuildOptions, Config, Ending, Length, Model, NodeSpec, Origin, Progress, Result, Sample, Scenario, Seconds, Seed,
    Shifted, TimePoint, Trace,
};
use skx_formats::simkube::{self, Provenance};
use skx_lab::{Check, OutputFile};
use skx_report::PAGE;

use self::findings::Findings;
use super::arguments::{ConfigArguments, any_seconds, trace_files};
use super::calendar::CalendarArguments;
use super::generate::runs::read_runs;
use super::generate::warnings::{doubts_about_date, warn_about_input};
use super::generate::what_if::Reach;
use super::nodes::NodeArguments;
use super::replay::digest::{Digest, Questions};
use super::replay::summary::Summary;
use super::scenario::ScenarioArguments;
use super::simulated_cluster::SimulatedCluster;
use crate::program::PROGRAM;
use crate::report_folder::ReportFolder;
use crate::status::Status;
use crate::terminal::Terminal;

/// From a recording to a node count and a bill for one day
#[derive(Args)]
#[command(
    after_help = "It runs check, generate and replay, and keeps one page and the worst trace. docs/capacity.md has an example.\n\n\
                        Example:\n  skx plan recording.sktrace --on 2026-11-27 --load 3 --nodes nodes.toml --out plan"
)]
pub struct Plan {
    /// SimKube traces, or folders of them. Several are runs of one application
    #[arg(required = true, value_name = "TRACE")]
    traces: Vec<PathBuf>,
    /// The day to plan for, or its first moment: 2026-11-27 or 2026-11-27T09:00
    #[arg(long, value_name = "DATE", value_parser = TimePoint::read_date)]
    on: TimePoint,
    /// How long a time to plan for
    #[arg(long, default_value = "1d")]
    duration: Seconds,
    #[command(flatten)]
    what_if: ScenarioArguments,
    #[command(flatten)]
    calendar: CalendarArguments,
    /// The folder for report.html and worst.sktrace
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Exit with status 1 unless this many nodes are enough at p95
    #[arg(long, value_name = "N")]
    max_nodes: Option<usize>,
    #[command(flatten)]
    cluster: NodeArguments,
    /// A fixed cluster must place every pod, and 95% of them within this time
    #[arg(long, value_name = "TIME", value_parser = any_seconds, default_value = "30s")]
    wait_limit: f64,
    /// How many samples of the day to replay
    #[arg(long, value_name = "N", default_value_t = 39, value_parser = value_parser!(u32).range(1..=10_000))]
    samples: u32,
    /// With the input and the configuration, this fixes the answer
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    config: ConfigArguments,
    #[command(flatten)]
    simkube: SimulatedCluster,
}

impl Plan {
    pub fn run(self, terminal: &Terminal) -> Result<Status> {
        let (files, config, mut asked) =
            (trace_files(&self.traces)?, self.config.resolve()?, self.what_if.open(terminal)?);
        let folder = ReportFolder::for_page(&self.out)?;
        let worst_file = OutputFile::claim(self.out.join("worst.sktrace"), Provenance::Generated.signature(), &files)?;
        let (placement, nodes) = self.cluster.open(&[], terminal)?;
        let (recordings, _) = read_runs(&files, &[], &self.calendar, terminal)?;
        let traces: Vec<Trace> = recordings.iter().map(|(_, trace)| trace.clone()).collect();
        if let Some(asked) = &mut asked {
            asked.fit_to(&traces, Some(self.date()), Origin::LastState, self.length(), terminal)?;
        }
        let scenario = asked.as_ref().map(|asked| &asked.scenario);
        let model = self.model(traces.clone(), &config, scenario, terminal)?;
        warn_about_input(&model, terminal)?;
        self.simkube.warn_about_removals(&model.observed().catalog, terminal);
        let is_simulated = traces.iter().any(Trace::is_simulated);
        let (first, _) = self.sample(&model, 0)?;
        first.notes.iter().for_each(|note| terminal.note(note));
        let pools = &Pool::of(&nodes, |key| first.reads_node_label(key));
        let questions = Questions {
            replay: Replay::new(&*placement, Seed(self.seed)),
            pools,
            wait_limit: Some(self.wait_limit),
            boot_delay: Some(self.cluster.boot_millis()),
            repeats: self.duration.0 % DAY == 0,
        };
        let replay = |model: &Model| self.replay(model, &nodes, &questions, is_simulated, terminal);
        let (digests, endings) = replay(&model)?;
        let summary = |digests| Summary { runs: Vec::from_iter(digests), pools };
        let worst = Trace::collect(&self.dated(model.sample(summary(&digests).worst(), self.length())?))?;
        let reach = Reach::of(&model, &Vec::from_iter(&endings), model.sample(0, self.length())?.highest_factor(), 1.0);
        let doubts = doubts_about_date(&model, self.date(), self.length());
        // The models of a large recording would not fit in memory together. The check needs the most, so it comes
        // before a second model has left the heap larger.
        drop((model, endings));
        let check = Check::for_verdict(&recordings, &config, &PROGRAM, terminal)?;
        let baseline = scenario.map(|_| replay(&self.model(traces, &config, None, terminal)?)).transpose()?;
        let baseline = baseline.map(|(digests, _)| digests);

        let findings = Findings {
            summary: summary(&digests),
            baseline: baseline.as_ref().map(summary),
            reach,
            doubts: doubts.into_iter().map(|(_, doubt)| doubt).collect(),
            check: &check,
            recordings: recordings.len(),
            scenario: self.what_if.describe(false),
            start: self.date(),
            timezone: self.calendar.timezone(),
            duration: self.duration,
            seconds: self.seconds(),
            wait_limit: self.wait_limit,
            max_nodes: self.max_nodes,
        };
        folder.write_page_with(&findings.page()?, || {
            let provided = &self.simkube.provided;
            Ok(vec![worst_file.draft(|out| simkube::write_file(Provenance::Generated, provided, &worst, out))?.0])
        })?;

        let (page, worst) = (self.out.join(PAGE.0).display().to_string(), worst_file.path().display().to_string());
        let mut data = findings.to_json();
        (data["page"], data["summary"]["worst"]) = (page.clone().into(), worst.clone().into());
        terminal.show(&data, || format!("{}\nSaved {page}, and {worst} for SimKube.\n", findings.text()))?;
        Ok(if findings.is_within_limit() == Some(false) { Status::Findings } else { Status::Done })
    }

    fn date(&self) -> i64 {
        self.on.within_zone(0, 0, &self.calendar.timezone())
    }

    /// A day on which the clocks change is not 24 hours long.
    fn seconds(&self) -> i64 {
        let (zone, Seconds(duration)) = (self.calendar.timezone(), self.duration);
        if duration % DAY == 0 { zone.utc(zone.local(self.date()) + duration) - self.date() } else { duration }
    }

    fn length(&self) -> Length {
        Length::Duration(Seconds(self.seconds()))
    }

    /// A plan is for the workloads as they last were, whatever its date.
    fn model(
        &self,
        traces: Vec<Trace>,
        config: &Arc<Config>,
        scenario: Option<&Scenario>,
        terminal: &Terminal,
    ) -> Result<Model> {
        let is_later = traces.iter().all(|trace| trace.end() <= self.date());
        // A later date starts from there by itself, and then opens at the scenario's load.
        let mut options =
            BuildOptions::new(if is_later { Origin::FirstState } else { Origin::LastState }, Seed(self.seed));
        (options.scenario, options.date, options.length) = (scenario, Some(self.date()), self.length());
        options.progress = terminal;
        Model::build(traces, config.clone(), options)
    }

    /// A sample moved to the day of the plan, since CronJobs fire by the date.
    fn dated<'a>(&self, sample: Sample<'a>) -> Shifted<Sample<'a>> {
        let seconds = self.date() - sample.start();
        Shifted::new(sample, seconds)
    }

    fn sample(&self, model: &Model, index: usize) -> Result<(Workload, Ending)> {
        let sample = self.dated(model.sample(index, self.length())?.without_demand());
        let (trace, ending) = Trace::collect_with_ending(&sample)?;
        let mut workload = Workload::of_trace(&trace)?;
        self.cluster.assume(&mut workload);
        Ok((workload, ending))
    }

    fn replay(
        &self,
        model: &Model,
        nodes: &[NodeSpec],
        questions: &Questions<'_>,
        is_simulated: bool,
        terminal: &Terminal,
    ) -> Result<(Vec<Digest>, Vec<Ending>)> {
        terminal.begin("replaying samples", self.samples.into());
        let one = |index: usize| {
            let (workload, ending) = self.sample(model, index)?;
            let outcome = questions.replay.run(&workload, nodes)?;
            let mut digest = Digest::new(&format!("sample {index}"), is_simulated, &workload, nodes, &outcome);
            digest.answer(questions, &workload)?;
            terminal.advance(1);
            Ok((digest, ending))
        };
        (0..self.samples as usize).into_par_iter().map(one).collect()
    }
}
