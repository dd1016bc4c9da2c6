//! What a picture shows, in any format.

use serde::Serialize;

use super::labels;

/// The most visited states of a graph, in each stage of each phase.
#[derive(Debug)]
pub struct GraphPicture {
    pub(super) title: String,
    pub(super) notes: Vec<String>,
    pub(super) phases: Vec<PhasePicture>,
}

/// The states that are shown of one phase. They keep their places from stage to stage.
#[derive(Debug)]
pub(super) struct PhasePicture {
    pub states: Vec<State>,
    pub stages: Vec<Stage>,
}

#[derive(Debug)]
pub(super) struct State {
    /// How it differs from the start, a line for each field.
    pub differences: Vec<String>,
    pub is_start: bool,
    pub is_observed: bool,
}

#[derive(Debug)]
pub(super) struct Stage {
    pub summary: StageSummary,
    /// For each state of the sheet, how it looks, if it is there.
    pub marks: Vec<Option<Mark>>,
    pub arrows: Vec<Arrow>,
}

/// The size of the graph after one stage, and how much of it is shown.
#[derive(Debug, Clone, Serialize)]
pub struct StageSummary {
    /// Such as `Expanded`.
    pub stage: String,
    /// All its states.
    pub states: usize,
    /// Those that are shown.
    pub states_shown: usize,
    /// Its edges, self-loops aside.
    pub edges: usize,
    /// Those that are shown.
    pub edges_shown: usize,
    /// What else there is to say.
    pub remark: String,
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Mark {
    pub is_removed: bool,
    pub is_separator: bool,
}

#[derive(Debug)]
pub(super) struct Arrow {
    pub from: usize,
    pub to: usize,
    pub kind: ArrowKind,
    pub probability: f64,
    pub differences: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum ArrowKind {
    Observed,
    Expanded,
    Shortcut,
}

pub(super) const OBSERVED_FILL: &str = "#9fd0f0";
pub(super) const EXPANDED_FILL: &str = "#ffffff";
pub(super) const INK: &str = "#1b1f24";
pub(super) const GREY: &str = "#8c959f";
pub(super) const SEPARATOR: &str = "#e69f00";
pub(super) const SHORTCUT: &str = "#d55e00";

impl State {
    pub fn fill(&self) -> &'static str {
        if self.is_observed { OBSERVED_FILL } else { EXPANDED_FILL }
    }

    pub fn label(&self) -> Vec<String> {
        if self.is_start { vec!["start".to_owned()] } else { labels::brief(&self.differences) }
    }
}

impl ArrowKind {
    pub fn name(self) -> &'static str {
        ["observed", "expanded", "shortcut"][self as usize]
    }

    pub fn colour(self) -> &'static str {
        [INK, GREY, SHORTCUT][self as usize]
    }
}

impl StageSummary {
    /// One line, which says what is left out.
    pub fn describe(&self) -> String {
        let Self { stage, states, states_shown, edges, edges_shown, remark } = self;
        let left_out = match (states - states_shown, edges - edges_shown) {
            (0, 0) => "all shown".to_owned(),
            (states, edges) => format!("{states} states and {edges} edges are left out"),
        };
        format!("{stage}: {states} states and {edges} edges; {left_out}. {remark}").trim_end().to_owned()
    }
}
