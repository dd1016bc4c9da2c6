use std::path::PathBuf;

use clap::{Args, value_parser};
use serde_json::json;
use skx_core::{Result, Scenario, Seconds};
use skx_dsb::{Application, LoadProfile, Simulation};
use skx_formats::simkube::Provenance;

use super::arguments::{MAX_SAMPLES, by_name};
use super::scenario::ScenarioArguments;
use crate::output::TraceSet;
use crate::status::Status;
use crate::terminal::{Terminal, counted};

/// Make simulated DeathStarBench traces
#[derive(Args)]
#[command(after_help = "Example:\n  skx dsb social-network --samples 10 --out simulated")]
pub struct Dsb {
    /// social-network, hotel-reservation or media
    #[arg(value_parser = by_name::<Application>)]
    app: Application,
    /// The folder for trace-000.sktrace and so on
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// How many runs to simulate
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=MAX_SAMPLES))]
    samples: u32,
    /// The load: steady, ramp, daily or bursts
    #[arg(long, default_value = "bursts", value_parser = by_name::<LoadProfile>)]
    profile: LoadProfile,
    /// How long each run lasts [default: 1h, or 1d for the daily profile]
    #[arg(long)]
    duration: Option<Seconds>,
    /// Fixes the runs
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    what_if: ScenarioArguments,
}

impl Dsb {
    pub fn run(self, terminal: &Terminal) -> Result<Status> {
        let mut simulation = Simulation::default();
        (simulation.app, simulation.profile, simulation.seed) = (self.app, self.profile, self.seed);
        let whole_cycle = (self.profile == LoadProfile::Daily).then_some(Seconds(86_400));
        simulation.duration = self.duration.or(whole_cycle).unwrap_or(simulation.duration);
        let mut scenario = Scenario::default();
        if let Some(asked) = self.what_if.open(terminal)? {
            asked.check(&simulation.workloads()?)?;
            asked.warn_about_missed_events(Simulation::START, Simulation::START + simulation.duration.0, terminal);
            scenario = asked.scenario;
        }
        let set = TraceSet::claim(&self.out, Provenance::Simulated, self.samples, &[])?;
        let written = set.draft(&[], terminal, |index| simulation.run_under(&scenario, index))?.finish()?;
        terminal.show(&json!({ "simulated": true, "traces": written }), || {
            format!(
                "Wrote {} of {} to {}.\n",
                counted(written.len(), "simulated trace"),
                simulation.duration,
                self.out.display()
            )
        })?;
        Ok(Status::Done)
    }
}
