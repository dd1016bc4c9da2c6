use std::path::PathBuf;

use clap::{Args, value_parser};
use serde_json::json;
use skx_core::{BuildOptions, Error, Member, Model, Origin, Result, ScopeGraph, Seed, Trace, unknown_name};
use skx_lab::OutputFile;
use skx_report::{ChainFormat, GraphFormat, GraphPicture, printable};

use super::arguments::{ConfigArguments, trace_files};
use super::inputs::read_traces;
use super::large_graph::warn_about_large_graph;
use crate::status::Status;
use crate::terminal::Terminal;

/// Draw the state graph after each stage, or export the final chain
#[derive(Args)]
#[command(after_help = "Example:\n  skx graph recording.sktrace --config paper --set scope=group --out graph.html")]
pub struct Graph {
    /// A SimKube trace, or a folder of runs of one application
    trace: PathBuf,
    /// A picture (.html, .svg or .dot), or the whole chain (.csv or .graphml)
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    config: ConfigArguments,
    /// Of several graphs, draw the one with this workload: NAME or NAMESPACE/NAME [default: the one with most changes]
    #[arg(long, value_name = "NAME")]
    workload: Option<String>,
    /// The most states to draw
    #[arg(long, value_name = "N", default_value_t = 24, value_parser = value_parser!(u16).range(1..=200))]
    states: u16,
    /// As for `skx generate`
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
}

#[derive(Clone, Copy)]
enum Output {
    Picture(GraphFormat),
    Chain(ChainFormat),
}

impl Output {
    fn signature(self) -> &'static str {
        match self {
            Self::Picture(format) => format.signature(),
            Self::Chain(format) => format.signature(),
        }
    }
}

impl Graph {
    pub fn run(self, terminal: &Terminal) -> Result<Status> {
        let output = match ChainFormat::of(&self.out) {
            Some(format) => Output::Chain(format),
            None => Output::Picture(GraphFormat::of(&self.out)?),
        };
        let config = self.config.resolve_chain()?;
        let files = trace_files(std::slice::from_ref(&self.trace))?;
        let file = OutputFile::claim(self.out.clone(), output.signature().as_bytes(), &files)?;
        let traces = read_traces(&files, terminal)?;
        let kind = if traces.iter().any(Trace::is_simulated) { " (simulated)" } else { "" };
        let mut options = BuildOptions::new(Origin::FirstState, Seed(self.seed));
        (options.keep_phases, options.progress) = (true, terminal);
        warn_about_large_graph(&traces, &config, terminal);
        let model = Model::build(traces, config, options)?;
        model
            .contraction_faults()
            .warnings()
            .filter(|_| model.walks_by_edges() == Ok(true))
            .for_each(|warning| terminal.warn(warning));
        let graph = self.pick(model.graphs()).map_err(|error| error.within(self.trace.display()))?;

        let name = self.trace.file_name().unwrap_or_default().display();
        let mut picture =
            GraphPicture::new(format!("{name}{kind}: {}", graph.scope().describe()), graph, self.states.into());
        let others = (model.graphs().len() > 1)
            .then(|| format!("This is one of {} graphs; --workload picks another.", model.graphs().len()));
        if let Some(line) = &others {
            picture.note(line.clone());
        }
        let verb = match output {
            Output::Picture(format) => file.write_text(&picture.render(format)).map(|()| "Drew")?,
            Output::Chain(format) => {
                file.write(|out| format.write(graph, out).map_err(|error| Error::Input(error.to_string())))?;
                "Saved the whole chain of"
            }
        };
        let data = json!({ "file": self.out.display().to_string(), "scope": graph.scope().describe(), "graphs": model.graphs().len(), "stages": picture.summaries() });
        terminal.show(&data, || {
            let stages = picture.summaries().into_iter().filter(|_| matches!(output, Output::Picture(_)));
            let lines = stages.map(|stage| stage.describe()).chain(others);
            lines
                .chain([format!("{verb} {} in {}.", graph.scope().describe(), self.out.display())])
                .map(|line| printable(&line) + "\n")
                .collect()
        })?;
        Ok(Status::Done)
    }

    fn pick<'a>(&self, graphs: &'a [ScopeGraph]) -> Result<&'a ScopeGraph> {
        let keys = |graph: &'a ScopeGraph| {
            graph.scope().members.iter().map(|member: &Member| graph.scope().catalog.key(member.object))
        };
        let is_wanted = |graph: &&'a ScopeGraph| {
            self.workload
                .as_ref()
                .is_none_or(|wanted| keys(graph).any(|key| key.name == *wanted || key.namespaced_name() == *wanted))
        };
        let busiest = graphs.iter().filter(is_wanted).rev().max_by_key(|graph| graph.scope().paths[0].steps.len());
        busiest.ok_or_else(|| match &self.workload {
            Some(wanted) => {
                Error::Input(unknown_name("workload", wanted, graphs.iter().flat_map(keys).map(|key| &key.name)))
            }
            None => Error::Input("it has no Deployment or StatefulSet, so there is no graph".into()),
        })
    }
}
