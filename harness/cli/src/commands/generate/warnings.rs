//! Warnings of an input that teaches little, and of an output that goes beyond it.

use std::collections::BTreeSet;

use skx_core::calendar::{DAY, WEEK};
use skx_core::{ExpansionStop, Length, Model, Phase, Result, Trace, format_date};

use crate::output::WrittenTrace;
use crate::terminal::{Terminal, counted};

/// An output that is more times as long as the input than this gets a warning. A day may stand for a week.
const MAX_TIMES_LONGER: i64 = 10;

pub fn warn_about_input(model: &Model, terminal: &Terminal) -> Result<()> {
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
    // A walk with a memory of its own needs no contraction, and its small graphs often have none.
    if model.walks_by_edges()? {
        model.contraction_faults().warnings().for_each(|warning| terminal.warn(warning));
    }
    Ok(())
}

/// Says what the input cannot know of the samples' date.
pub fn warn_about_date(model: &Model, date: i64, length: Length, terminal: &Terminal) {
    for (is_grave, doubt) in doubts_about_date(model, date, length) {
        if is_grave { terminal.warn(doubt) } else { terminal.note(doubt) }
    }
}

/// Each with whether it deserves a warning.
pub fn doubts_about_date(model: &Model, date: i64, length: Length) -> Vec<(bool, String)> {
    let (inputs, mut doubts) = (&model.observed().traces, Vec::new());
    if !inputs.iter().any(Trace::has_every_hour) {
        return vec![(
            false,
            "the input is shorter than a day, so it does not show what the samples' hour is like".to_owned(),
        )];
    }
    let seconds = if let Length::Duration(duration) = length { duration.0 } else { inputs[0].duration() };
    let is_recorded = |time: i64| inputs.iter().any(|own| (time - own.start()).rem_euclid(WEEK) <= own.duration());
    // The middle of each day of the samples.
    let mut days = (date + seconds.min(DAY) / 2..date + seconds.min(WEEK)).step_by(DAY as usize);
    if let Some(day) = days.find(|day| !is_recorded(*day)) {
        let weekday = format_date(inputs[0].timezone().local(day), "%A");
        doubts.push((true, format!("the input has no {weekday}, so the samples take it for a day like its own")));
    }
    let days_beyond = inputs.iter().map(|input| (date - input.end() - input.duration()) / DAY).min().unwrap_or(0);
    if days_beyond >= WEEK / DAY {
        let doubt =
            format!("the date is far ahead, so the samples leave out {days_beyond} days of any growth; --load adds it");
        doubts.push((false, doubt));
    }
    doubts
}

/// Where the output goes beyond what the input can speak for. `start_of` gives when the samples from an input trace begin.
pub fn warn_about_reach(
    model: &Model,
    written: &[WrittenTrace],
    start_of: impl Fn(&Trace) -> i64,
    terminal: &Terminal,
) {
    let observed = model.observed();
    let input = observed.traces.iter().map(Trace::duration).max().unwrap_or(0);
    let duration = |(trace, input): (&WrittenTrace, &Trace)| trace.ending.end - start_of(input);
    let output = written.iter().zip(observed.traces.iter().cycle()).map(duration).max().unwrap_or(0);
    if input > 0 && output > MAX_TIMES_LONGER * input {
        terminal.warn(format!(
            "the input is far shorter than the output: {input} s against {output} s. The output repeats the kinds of \
             episode that the input has, and lacks any slower cycle, trend or rarer peak"
        ));
    }
    let workloads: BTreeSet<_> = written.iter().flat_map(|trace| &trace.ending.at_ceiling).collect();
    if let Some(first) = workloads.first() {
        terminal.warn(format!(
            "in {}, a workload stayed at the most replicas that its graph has ({} in all, such as {}); raise \
             actions.headroom, expand.depth or expand.max_states to let them go further",
            counted(written.iter().filter(|trace| !trace.ending.at_ceiling.is_empty()).count(), "trace"),
            workloads.len(),
            observed.catalog.key(**first)
        ));
    }
}
