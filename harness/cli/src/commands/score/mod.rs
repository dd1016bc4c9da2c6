mod cautions;

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::Args;
use serde_json::{Map, Value, json};
use skx_core::{
    Comparison, Cut, Departure, Error, Measure, Metric, PluginKind, Resampler, Result, ScoreValue, Seed, Trace,
    build_plugin, catching, plugins, score_all,
};
use skx_report::{PAGE, Scored, Table, plain_number, score_page, wrapped};

use super::inputs::{read_trace, read_traces};
use crate::report_folder::ReportFolder;
use crate::status::Status;
use crate::terminal::{Terminal, counted};

/// The metrics that need only traces.
const METRICS: [&str; 14] = [
    "shape",
    "forecast",
    "copied",
    "coupling",
    "total",
    "peak",
    "invented",
    "echo",
    "composite",
    "divergence",
    "autocorrelation",
    "likelihood",
    "detection",
    "arrivals",
];

/// Measure how much synthetic traces are like a real one
#[derive(Args)]
#[command(after_help = "Each trace's times count from its own start. With a prefix, the baselines are scored too.\n\
                        docs/metrics.md defines the metrics.\n\n\
                        Example:\n  skx score recording.sktrace synthetic/*.sktrace")]
pub struct Score {
    /// The real trace
    real: PathBuf,
    /// Synthetic traces, or folders of them
    #[arg(required = true)]
    synthetic: Vec<PathBuf>,
    /// The synthetic traces continue REAL from this point, such as 50% or 20m: score them against the rest
    #[arg(long, conflicts_with = "prefix")]
    cut: Option<Cut>,
    /// REAL is the tail that follows this trace, from which the synthetic ones were made
    #[arg(long, value_name = "TRACE")]
    prefix: Option<PathBuf>,
    /// Another run, or a folder of them, that the generator was given. `echo` finds replays of it
    #[arg(long, value_name = "TRACE")]
    prior: Vec<PathBuf>,
    /// Also write report.html, and its figures as SVG, to this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Score {
    pub fn run(self, terminal: &Terminal) -> Result<Status> {
        let folder = self.out.as_deref().map(ReportFolder::for_page).transpose()?;
        let whole = read_trace(&self.real, terminal)?;
        let (prefix, mut real) = match self.cut {
            Some(cut) => cut
                .split(&whole, None)
                .map(|(prefix, tail)| (Some(prefix), tail))
                .map_err(|error| error.within(self.real.display()))?,
            None => (self.prefix.as_ref().map(|path| read_trace(path, terminal)).transpose()?, whole),
        };
        let (samples, prior) = (read_traces(&self.synthetic, terminal)?, read_traces(&self.prior, terminal)?);
        let mut given = Comparison::new(&real, &samples);
        (given.prefix, given.prior) = (prefix.as_ref(), &prior);
        let warnings =
            cautions::of(&given, self.cut.is_some()).map_err(|cause| Error::input(self.real.display(), cause))?;
        warnings.iter().for_each(|warning| terminal.warn(warning));
        let shortest = samples.iter().map(Trace::duration).min().unwrap_or(0);
        if shortest < real.duration() {
            real = real.window(real.start(), real.start() + shortest)?;
        }
        let loaded =
            plugins().into_iter().filter(|plugin| plugin.kind == PluginKind::Metric && plugin.library.is_some());
        let names = METRICS.into_iter().chain(loaded.map(|plugin| plugin.name.as_str()));
        let metrics: Vec<Box<dyn Metric>> = names.filter_map(|name| build_plugin(&json!(name)).ok()).collect();
        let (mut columns, mut ensembles) = (Vec::new(), Vec::new());
        let mut add = |name: &'static str, samples: &[Trace]| {
            let mut comparison = Comparison::new(&real, samples);
            (comparison.prefix, comparison.prior) = (prefix.as_ref(), &prior);
            let scores = score_all(&metrics, &comparison)?;
            let copied_and_shape = number(&scores, "copied").zip(number(&scores, "shape"));
            ensembles.extend(folder.as_ref().map(|_| Scored {
                name,
                figure_data: skx_metrics::figure_data(&comparison),
                copied_and_shape,
            }));
            columns.push((name, scores));
            Ok::<_, Error>(())
        };
        add("synthetic", &samples)?;
        for plugin in plugins().into_iter().filter(|plugin| plugin.kind == PluginKind::Resampler) {
            let (Some(prefix), Ok(resampler)) = (&prefix, build_plugin::<dyn Resampler>(&json!(plugin.name))) else {
                continue;
            };
            if prior.is_empty() && catching(|| Ok(resampler.needs_prior()))? {
                continue;
            }
            let made = (0..samples.len()).map(|index| {
                resampler.continuation_given(prefix, &prior, real.duration(), Seed(1).derive("sample", index))
            });
            add(&plugin.name, &made.collect::<Result<Vec<_>>>()?)?;
        }

        let kind = if real.is_simulated() { " (simulated)" } else { "" };
        let title = format!(
            "{} against {}{kind}, over {} s",
            counted(samples.len(), "synthetic trace"),
            self.real.display(),
            real.duration()
        );
        let reasons: Map<_, _> =
            columns[0].1.iter().filter_map(|score| Some((score.name.clone(), json!(reason(score)?)))).collect();
        let baselines: Map<_, _> =
            columns[1..].iter().map(|(name, scores)| ((*name).to_owned(), values(scores))).collect();
        let mut synthetic = Comparison::new(&real, &samples);
        synthetic.prefix = prefix.as_ref();
        let departures = skx_metrics::departures(&synthetic).unwrap_or_default();
        let time = |own: &Departure| json!({ "workload": own.workload, "divergence": own.divergence.map_or(json!("never"), Value::from) });
        let data = json!({
            "workloads": Vec::from_iter(departures.iter().map(time)),
            "simulated": real.is_simulated(), "samples": samples.len(), "seconds": real.duration(),
            "metrics": values(&columns[0].1), "undefined": reasons, "baselines": baselines, "warnings": warnings,
        });
        let (table, mut summary) = (table(title, &columns), summary(&columns[0].1));
        summary.extend(worst_workload(&departures));
        if let Some(folder) = &folder {
            folder.write_page(&score_page(&summary, &table, &ensembles)?)?;
        }
        let saved = self.out.iter().map(|out| format!("\nSaved {}.\n", out.join(PAGE.0).display()));
        let summary: String = summary.iter().map(|sentence| wrapped("- ", sentence)).collect();
        let heading = if summary.is_empty() { "" } else { "\nIn short:\n" };
        terminal.show(&data, || table.to_terminal() + heading + &summary + &saved.collect::<String>())?;
        if reasons.len() == columns[0].1.len() {
            terminal.error(&Error::input(self.real.display(), "there is nothing to score; every score is n/a"));
            return Ok(Status::Findings);
        }
        Ok(Status::Done)
    }
}

/// A sentence on each total that a cluster is sized by.
fn summary(scores: &[skx_core::Score]) -> Vec<String> {
    let sentence = |measure: Measure| {
        let score = |name: &str| number(scores, &measure.score_name(name));
        let parts = [
            score("peak").map(|ratio| format!("the median sample peaks at {ratio:.2} times the real peak")),
            score("outside")
                .map(|share| format!("the real total is outside the 90% band {:.0}% of the time", 100.0 * share)),
            (score("invented").filter(|share| *share > 0.0))
                .map(|share| format!("{:.1}% is in sizes of pod that the real workloads never had", 100.0 * share)),
        ];
        let parts: Vec<String> = parts.into_iter().flatten().collect();
        (!parts.is_empty()).then(|| format!("In {}, {}.", measure.total_name(), parts.join("; ")))
    };
    Measure::ALL.into_iter().filter_map(sentence).collect()
}

/// `departures` has the worst first.
fn worst_workload(departures: &[Departure]) -> Option<String> {
    let (worst, diverged) = (departures.first()?, departures.iter().filter(|own| own.divergence.is_some()).count());
    let (time, furthest) = (worst.divergence?, worst.beyond.iter().max_by(|a, b| a.abs().total_cmp(&b.abs()))?);
    Some(format!(
        "Real replicas leave their own band in {diverged} of the {} that change. The worst is {}, after {time:.0} s, and \
         it gets {} {} it.",
        counted(departures.len(), "workload"),
        worst.workload,
        counted(furthest.abs().ceil() as usize, "replica"),
        if *furthest > 0.0 { "above" } else { "below" }
    ))
}

fn number(scores: &[skx_core::Score], name: &str) -> Option<f64> {
    if let ScoreValue::Number(number) = scores.iter().find(|score| score.name == name)?.value {
        Some(number)
    } else {
        None
    }
}

fn reason(score: &skx_core::Score) -> Option<&String> {
    if let ScoreValue::Undefined(reason) = &score.value { Some(reason) } else { None }
}

fn values(scores: &[skx_core::Score]) -> Value {
    let value = |score: &skx_core::Score| match score.value {
        ScoreValue::Number(number) => json!(number),
        ScoreValue::Never(_) => json!("never"),
        _ => Value::Null,
    };
    scores.iter().map(|score| (score.name.clone(), value(score))).collect()
}

/// Scores that the synthetic traces lack go below the table, grouped by their reason.
fn table(title: String, columns: &[(&str, Vec<skx_core::Score>)]) -> Table {
    let mut table = Table::new(title, ["metric"].into_iter().chain(columns.iter().map(|(name, _)| *name)));
    let mut undefined: BTreeMap<&String, Vec<&str>> = BTreeMap::new();
    for (index, score) in columns[0].1.iter().enumerate() {
        let cell = |(_, scores): &(&str, Vec<skx_core::Score>)| match scores[index].value {
            ScoreValue::Number(number) => plain_number(number),
            ScoreValue::Never(_) => "never".to_owned(),
            _ => "n/a".to_owned(),
        };
        match reason(score) {
            Some(reason) => undefined.entry(reason).or_default().push(&score.name),
            None => table.rows.push([score.name.clone()].into_iter().chain(columns.iter().map(cell)).collect()),
        }
    }
    table.notes.extend(undefined.into_iter().map(|(reason, names)| format!("n/a: {reason} ({})", names.join(", "))));
    table
}
