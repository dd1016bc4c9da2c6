//! Pictures of one scope's graph after each stage.

mod dot;
mod labels;
mod layout;
mod select;
mod svg;

use std::path::Path;

use maud::html;
use serde::Serialize;
use skx_core::{Error, Result, ScopeGraph};

use crate::page;
use crate::table::printable;

/// The kinds of file that a picture can be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum GraphFormat {
    /// A page.
    Html,
    /// All stages in one drawing.
    Svg,
    /// Graphviz's language, with a cluster for each stage.
    Dot,
}

impl GraphFormat {
    /// The format that a file's ending names.
    pub fn of(path: &Path) -> Result<Self> {
        match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "html" => Ok(Self::Html),
            "svg" => Ok(Self::Svg),
            "dot" | "gv" => Ok(Self::Dot),
            _ => Err(Error::input(path.display(), "the name must end in .html, .svg or .dot")),
        }
    }

    /// How such a file begins.
    pub fn signature(self) -> &'static str {
        match self {
            Self::Html => "<!DOCTYPE html><!-- A graph, written by skx. -->",
            Self::Svg => "<!-- A graph, written by skx. -->\n",
            Self::Dot => "// A graph, written by skx.\n",
        }
    }
}

/// The most visited states of a graph, in each stage of each phase.
#[derive(Debug)]
pub struct GraphPicture {
    title: String,
    notes: Vec<String>,
    phases: Vec<Sheet>,
}

/// The states that are shown of one phase. They keep their places from stage to stage.
#[derive(Debug)]
struct Sheet {
    states: Vec<State>,
    stages: Vec<Stage>,
}

#[derive(Debug)]
struct State {
    /// How it differs from the start, a line for each field.
    differences: Vec<String>,
    is_start: bool,
    is_observed: bool,
}

#[derive(Debug)]
struct Stage {
    summary: StageSummary,
    /// For each state of the sheet, how it looks, if it is there.
    marks: Vec<Option<Mark>>,
    arrows: Vec<Arrow>,
}

/// The size of the graph after one stage, and how much of it is shown.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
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
struct Mark {
    is_removed: bool,
    is_separator: bool,
}

#[derive(Debug)]
struct Arrow {
    from: usize,
    to: usize,
    kind: ArrowKind,
    probability: f64,
    differences: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum ArrowKind {
    Observed,
    Expanded,
    Shortcut,
}

const OBSERVED_FILL: &str = "#9fd0f0";
const EXPANDED_FILL: &str = "#ffffff";
const INK: &str = "#1b1f24";
const GREY: &str = "#8c959f";
const SEPARATOR: &str = "#e69f00";
const SHORTCUT: &str = "#d55e00";

impl State {
    fn fill(&self) -> &'static str {
        if self.is_observed { OBSERVED_FILL } else { EXPANDED_FILL }
    }

    fn label(&self) -> Vec<String> {
        if self.is_start { vec!["start".to_owned()] } else { labels::brief(&self.differences) }
    }
}

impl ArrowKind {
    fn name(self) -> &'static str {
        ["observed", "expanded", "shortcut"][self as usize]
    }

    fn colour(self) -> &'static str {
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

impl GraphPicture {
    /// Picks up to `max_states` states of each phase. The graph must have been built with its phases kept.
    pub fn new(title: String, graph: &ScopeGraph, max_states: usize) -> Self {
        let phases = select::sheets(graph, max_states);
        let mut notes =
            vec!["A state's label shows how it differs from the start. Self-loops are not drawn.".to_owned()];
        if phases.iter().flat_map(|sheet| &sheet.stages).any(|stage| stage.summary.edges_shown < stage.summary.edges) {
            notes.push(select::RULE.to_owned());
        }
        Self { title, notes, phases }
    }

    /// Adds a line below the title.
    pub fn note(&mut self, line: String) {
        self.notes.push(line);
    }

    /// Each stage of each phase.
    pub fn summaries(&self) -> Vec<&StageSummary> {
        self.phases.iter().flat_map(|sheet| &sheet.stages).map(|stage| &stage.summary).collect()
    }

    /// The text of the file.
    pub fn render(&self, format: GraphFormat) -> String {
        match format {
            GraphFormat::Dot => format!("{}{}", format.signature(), dot::render(self)),
            GraphFormat::Svg => format!("{}{}\n", format.signature(), svg::whole(self).into_string()),
            GraphFormat::Html => {
                let body = html! {
                    (page::notes(&self.notes))
                    p { "Point at a state or an edge to see all that it changes." }
                    (svg::legend())
                    @for (stage, drawing) in svg::stages(self) {
                        h2 { (stage.stage) }
                        p { (printable(&stage.describe())) }
                        (drawing.markup)
                    }
                };
                page::page(format.signature(), &self.title, &body)
            }
        }
    }
}
