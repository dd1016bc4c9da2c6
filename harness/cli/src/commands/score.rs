use std::path::PathBuf;

use clap::Args;
use serde_json::{Map, Value, json};
use skx_core::{Comparison, Cut, Error, Metric, Result, ScoreValue, Trace, build_plugin};
use skx_report::{Table, plain_number};

use super::{counted, read_trace};
use crate::Status;
use crate::terminal::Terminal;

/// The metrics that need only traces.
const METRICS: [&str; 5] = ["shape", "forecast", "copied", "composite", "divergence"];

/// Measure how much synthetic traces are like a real one
#[derive(Args)]
#[command(after_help = "Each trace's times count from its own start. docs/metrics.md defines the metrics.\n\n\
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
}

impl Score {
    pub fn run(self, terminal: &Terminal) -> Result<Status> {
        let whole = read_trace(&self.real, terminal)?;
        let (prefix, mut real) = match self.cut {
            Some(cut) => cut
                .split(&whole, None)
                .map(|(prefix, tail)| (Some(prefix), tail))
                .map_err(|error| error.within(self.real.display()))?,
            None => (self.prefix.as_ref().map(|path| read_trace(path, terminal)).transpose()?, whole),
        };
        let samples = self.files()?.iter().map(|path| read_trace(path, terminal)).collect::<Result<Vec<_>>>()?;
        let shortest = samples.iter().map(Trace::duration).min().unwrap_or(0);
        if shortest < real.duration() {
            terminal.warn(format!(
                "a synthetic trace lasts only {shortest} s, so only that much of the real {} s is scored",
                real.duration()
            ));
            real = real.window(real.start(), real.start() + shortest)?;
        }
        if prefix.is_none() && samples.iter().all(|sample| real.start() < sample.start() && sample.start() < real.end())
        {
            terminal.warn(format!(
                "the synthetic traces start inside the real one; if they continue it, pass --cut {}s",
                samples[0].start() - real.start()
            ));
        }
        let mut comparison = Comparison::new(&real, &samples);
        comparison.prefix = prefix.as_ref();
        let metrics = METRICS.iter().filter_map(|name| build_plugin::<dyn Metric>(&json!(name)).ok());
        let scores: Vec<_> = metrics.flat_map(|metric| metric.score(&comparison)).collect();

        let kind = if real.is_simulated() { " (simulated)" } else { "" };
        let title = format!(
            "{} against {}{kind}, over {} s",
            counted(samples.len(), "synthetic trace"),
            self.real.display(),
            real.duration()
        );
        let mut table = Table::new(title, ["metric", "value"]);
        let (mut values, mut reasons) = (Map::new(), Map::new());
        for skx_core::Score { name, value } in scores {
            let (data, text) = match value {
                ScoreValue::Number(number) => (json!(number), plain_number(number)),
                ScoreValue::Never(_) => (json!("never"), "never".to_owned()),
                ScoreValue::Undefined(reason) => {
                    reasons.insert(name.clone(), json!(reason));
                    (Value::Null, format!("n/a: {reason}"))
                }
            };
            values.insert(name.clone(), data);
            table.rows.push(vec![name, text]);
        }
        let data = json!({ "simulated": real.is_simulated(), "samples": samples.len(), "seconds": real.duration(), "metrics": values, "undefined": reasons });
        terminal.show(&data, || table.to_terminal())?;
        Ok(Status::Done)
    }

    fn files(&self) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for path in &self.synthetic {
            let Ok(entries) = path.read_dir() else {
                files.push(path.clone());
                continue;
            };
            let entries = entries.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>();
            let mut inside = entries.map_err(|error| Error::input(path.display(), error))?;
            inside.retain(|file| file.extension().is_some_and(|ending| ending == "sktrace"));
            if inside.is_empty() {
                return Err(Error::input(path.display(), "this folder has no .sktrace file"));
            }
            inside.sort();
            files.extend(inside);
        }
        Ok(files)
    }
}
