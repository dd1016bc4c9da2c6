//! What `generate` says of a scenario: how far past the recording it went, and which workloads did not follow.

use std::collections::BTreeMap;

use serde::Serialize;
use skx_core::summary::sample_at_quantile;
use skx_core::{Model, ObjectId, Seconds};
use skx_report::wrapped;

use crate::output::WrittenTrace;
use crate::terminal::{Terminal, counted};

/// The text names this many workloads. The JSON has all.
const MAX_NAMED: usize = 30;

#[derive(Serialize)]
pub struct Reach {
    /// The scenario's highest load, as a multiple of the recorded one.
    highest_factor: f64,
    /// The most replicas at once in the input, times `--scale`, and in a sample. Of several, it is the median.
    recorded_peak: f64,
    peak: f64,
    /// The workloads that never scaled, and so do not follow the load.
    still: Vec<String>,
    /// Those that scale, but not with the traffic.
    apart_from_traffic: Vec<String>,
    /// Those that wanted more than their HPA allows.
    at_max_replicas: Vec<String>,
    /// The same, each with its mean seconds there in a sample, the longest first.
    saturated: Vec<Saturated>,
    /// Those that sat at a bound with no utilization known, so that their answer is a guess.
    guessed: Vec<String>,
    /// Those that a `target` is for, and that have none of their own.
    without_target: Vec<String>,
    #[serde(skip)]
    workloads: usize,
    #[serde(skip)]
    is_scaled: bool,
}

#[derive(Serialize)]
struct Saturated {
    workload: String,
    seconds: f64,
}

fn listed(names: &[String]) -> String {
    let more = names.len().checked_sub(MAX_NAMED).filter(|more| *more > 0);
    let more = more.map(|more| format!(", and {more} more that --json lists")).unwrap_or_default();
    names[..names.len().min(MAX_NAMED)].join(", ") + &more
}

impl Reach {
    pub fn of(model: &Model, written: &[WrittenTrace], highest_factor: f64, scale: f64) -> Self {
        let observed = model.observed();
        let name = |workload: &ObjectId| observed.catalog.key(*workload).namespaced_name();
        let mut capped: BTreeMap<&ObjectId, f64> = BTreeMap::new();
        for (workload, seconds) in written.iter().flat_map(|trace| &trace.ending.at_autoscaler_max) {
            *capped.entry(workload).or_default() += *seconds as f64 / written.len() as f64;
        }
        let mut saturated = Vec::from_iter(
            capped.iter().map(|(workload, seconds)| Saturated { workload: name(workload), seconds: *seconds }),
        );
        saturated.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        let inputs = observed.traces.iter().take(written.len());
        Self {
            highest_factor,
            recorded_peak: scale * sample_at_quantile(inputs.map(|input| input.peak_replicas() as f64), 50),
            peak: sample_at_quantile(written.iter().map(|trace| trace.ending.peak_replicas as f64), 50),
            still: model.still_workloads().iter().map(name).collect(),
            apart_from_traffic: model.workloads_apart_from_traffic().iter().map(name).collect(),
            at_max_replicas: capped.into_keys().map(name).collect(),
            saturated,
            guessed: model.censored_workloads().iter().map(name).collect(),
            without_target: model.workloads_without_target().iter().map(name).collect(),
            workloads: observed.catalog.workloads().count(),
            is_scaled: scale != 1.0,
        }
    }

    pub fn warn(&self, terminal: &Terminal) {
        if self.workloads > 0 && self.still.len() == self.workloads {
            terminal.warn("no workload ever scaled in the input, so none follows the scenario's load");
        }
        if !self.apart_from_traffic.is_empty() {
            terminal.warn(format!(
                "{} did not go with the recorded traffic, and will not follow the scenario's: {}",
                counted(self.apart_from_traffic.len(), "workload"),
                listed(&self.apart_from_traffic)
            ));
        }
        if !self.at_max_replicas.is_empty() {
            let with_time = |own: &Saturated| {
                let seconds = own.seconds.ceil() as i64;
                format!("{} for {}", own.workload, Seconds(if seconds < 120 { seconds } else { seconds / 60 * 60 }))
            };
            terminal.warn(format!(
                "{} wanted more than the maxReplicas of the HPA, and stayed there, in a mean sample: {}. A `max` in the scenario raises it",
                counted(self.saturated.len(), "workload"),
                listed(&Vec::from_iter(self.saturated.iter().map(with_time)))
            ));
        }
        if !self.guessed.is_empty() {
            terminal.warn(format!(
                "the answer is a guess for {}, which sat at a bound of the HPA with no utilization recorded: {}",
                counted(self.guessed.len(), "workload"),
                listed(&self.guessed)
            ));
        }
        if !self.without_target.is_empty() {
            terminal.warn(format!(
                "the scenario's `target` leaves {} alone, for want of a recorded target to change: {}",
                counted(self.without_target.len(), "workload"),
                listed(&self.without_target)
            ));
        }
    }

    pub fn text(&self) -> String {
        let mut text = format!("The load reaches {:.2} times the recorded one.", self.highest_factor);
        if self.recorded_peak > 0.0 {
            text += &format!(
                " The median sample peaks at {:.0} replicas, which is {:.2} times the input's peak of {:.0}{}.",
                self.peak,
                self.peak / self.recorded_peak,
                self.recorded_peak,
                if self.is_scaled { " at this --scale" } else { "" }
            );
        }
        if self.highest_factor > 1.0 && self.peak > self.recorded_peak {
            text += " Past the recorded load, skx assumes that demand grows about in proportion to it.";
        }
        let mut text = wrapped("", &text);
        if !self.still.is_empty() {
            let doubt = if self.highest_factor > 1.0 {
                " If they would scale at this load, the peak is too low; their utilization would tell."
            } else {
                ""
            };
            let (count, all) = (self.still.len(), self.workloads);
            text += &wrapped(
                "",
                &format!(
                    "{count} of {all} workloads never scaled in the input, and stay still: {}.{doubt}",
                    listed(&self.still)
                ),
            );
        }
        text
    }
}
