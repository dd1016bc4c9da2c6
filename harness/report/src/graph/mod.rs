//! Pictures of one scope's graph after each stage.

mod dot;
mod labels;
mod layout;
mod picture;
mod select;
mod svg;
mod whole_chain;

use std::path::Path;

use maud::html;
use skx_core::{Error, Result, ScopeGraph};

pub use self::picture::{GraphPicture, StageSummary};
pub use self::whole_chain::ChainFormat;
use crate::page;
use crate::table::printable;

/// The kinds of file that a picture can be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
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
            _ => Err(Error::input(path.display(), "the name must end in .html, .svg or .dot, or in .csv or .graphml")),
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

impl GraphPicture {
    /// Picks up to `max_states` states of each phase. The graph must have been built with its phases kept.
    pub fn new(title: String, graph: &ScopeGraph, max_states: usize) -> Self {
        let phases = select::pictures_of_phases(graph, max_states);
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
