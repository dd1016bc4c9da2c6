use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, value_parser};
use serde_json::{Value, json};
use skx_core::{Error, Progress, Resource, Result};
use skx_formats::{CpuReport, CpuUse, USUAL_PERIOD_SECONDS};
use skx_report::{PAGE, Table, threads_page};
use skx_usage::{Burst, Phase};

use super::threads;
use crate::commands::arguments::any_seconds;
use crate::report_folder::ReportFolder;
use crate::status::Status;
use crate::terminal::Terminal;

/// Show CPU use and throttling by pod, cgroup and thread, and what a limit costs a burst
#[derive(Args)]
#[command(after_help = "Examples:\n  skx diagnose cpu /sys/fs/cgroup/kubepods.slice --duration 10s\n  \
                        skx diagnose cpu --burst 100ms --limit 400m")]
pub struct Cpu {
    /// Saved Prometheus replies; or one cgroup v2 folder, to sample; or several copies of one, made --interval apart; or
    /// the scheduler's events from `perf script` or `trace-cmd report`, with a cgroup folder or without
    #[arg(required_unless_present = "burst", value_name = "FILE|DIR")]
    inputs: Vec<PathBuf>,
    /// How long to sample a cgroup folder
    #[arg(long, value_name = "TIME", default_value = "5s", value_parser = some_time)]
    duration: f64,
    /// The time between samples
    #[arg(long, value_name = "TIME", default_value = "1s", value_parser = some_time)]
    interval: f64,
    /// The output of `kubectl get pods -o json`, to name the pods of a cgroup tree
    #[arg(long, value_name = "FILE")]
    pods: Vec<PathBuf>,
    /// The CPU time that a burst of work needs in all, such as 100ms
    #[arg(long, value_name = "TIME", value_parser = some_time)]
    burst: Option<f64>,
    /// The threads that share the burst
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..), requires = "burst")]
    threads: u16,
    /// A CPU limit to try the burst under, such as 400m. Each cgroup's own limit is tried anyway
    #[arg(long, value_name = "CORES", value_parser = cores, requires = "burst")]
    limit: Option<f64>,
    /// The period of that limit's quota [default: 100ms]
    #[arg(long, value_name = "TIME", value_parser = some_time, requires = "burst")]
    period: Option<f64>,
    /// For the scheduler's events: also write report.html, with each thread's timeline, to this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The most rows of each table
    #[arg(long, value_name = "N", default_value_t = 20)]
    top: usize,
}

fn some_time(text: &str) -> Result<f64, String> {
    any_seconds(text)
        .and_then(|seconds| if seconds >= 1e-4 { Ok(seconds) } else { Err(format!("`{text}` is under 0.1ms")) })
}

fn cores(text: &str) -> Result<f64, String> {
    Resource::Cpu
        .parse(text)
        .and_then(|millis| if millis > 0 { Ok(millis as f64 / 1e3) } else { Err("a limit is above 0".to_owned()) })
}

fn spelled(cores: f64) -> String {
    Resource::Cpu.spell((cores * 1e3).round() as i64)
}

fn millis(seconds: f64) -> String {
    format!("{} ms", (seconds * 1e4).round() / 10.0)
}

impl Cpu {
    pub fn run(self, terminal: &Terminal) -> Result<Status> {
        let folder = self.out.as_deref().map(ReportFolder::for_page).transpose()?;
        let pods = skx_formats::read_objects(&self.pods)?;
        let report = self.report(&pods, terminal)?;
        report.notes.iter().for_each(|note| terminal.note(note));
        let (mut data, mut tables) = (json!(report), Vec::new());
        for (key, kind, list) in [
            ("pods", "pod", &report.pods),
            ("cgroups", "cgroup", &report.cgroups),
            ("threads", "thread", &report.threads),
        ] {
            for (entry, own) in data[key].as_array_mut().into_iter().flatten().zip(list) {
                if let Some(added) = self.added_under(own) {
                    entry["added_latency_seconds"] = added.into();
                }
            }
            tables.extend((!list.is_empty()).then(|| self.table(kind, list)));
        }
        let mut parts: Vec<String> = tables.iter().map(Table::to_terminal).collect();
        parts.extend(report.seconds.map(|seconds| format!("The trace lasts {seconds:.3} s.\n")));
        if let Some((folder, out)) = folder.zip(self.out.as_ref()) {
            let seconds =
                report.seconds.ok_or(Error::input("--out", "it draws only a trace of the scheduler's events"))?;
            let bars = threads::bars(&report, &pods, self.top, terminal);
            folder.write_page(&threads_page(&tables, Phase::ALL.map(Phase::name), &bars, seconds)?)?;
            parts.push(format!("Saved {}.\n", out.join(PAGE.0).display()));
        }
        if let Some(burst) = self.burst_with(self.period) {
            let (json, text) = self.describe(burst);
            data["burst"] = json;
            parts.push(text);
        }
        terminal.show(&data, || parts.join("\n"))?;
        Ok(Status::Done)
    }

    fn report(&self, pods: &[Value], terminal: &Terminal) -> Result<CpuReport> {
        let [duration, interval] = [self.duration, self.interval].map(Duration::from_secs_f64);
        terminal.begin("sampling", 1);
        let mut report = match (&self.inputs[..], self.inputs.iter().filter(|input| input.is_dir()).count()) {
            ([], _) => CpuReport::default(),
            ([file], 0) if file.is_file() && CpuReport::is_trace(file) => CpuReport::of_trace(file, None)?,
            ([file, tree], 1) if file.is_file() && CpuReport::is_trace(file) => CpuReport::of_trace(file, Some(tree))?,
            ([file, _, ..], 0) if file.is_file() && CpuReport::is_trace(file) => {
                return Err(Error::input(file.display(), "a trace of the scheduler is read alone, with no other file"));
            }
            (files, 0) => CpuReport::of_replies(files)?,
            ([tree], _) => CpuReport::sample(tree, duration, interval.min(duration))?,
            (copies, folders) if folders == copies.len() => CpuReport::of_copies(copies, interval)?,
            _ => return Err(Error::Input("give either files or folders, not both".into())),
        };
        for own in report.pods.iter_mut().chain(&mut report.cgroups).chain(&mut report.threads) {
            let Some(metadata) = pods
                .iter()
                .map(|pod| &pod["metadata"])
                .find(|metadata| own.pod.is_some() && metadata["uid"].as_str() == own.pod.as_deref())
            else {
                continue;
            };
            let name = ["namespace", "name"].map(|key| metadata[key].as_str().unwrap_or_default()).join("/");
            if own.pod.replace(name.clone()).as_ref() == Some(&own.name) {
                own.name = name;
            }
        }
        Ok(report)
    }

    fn burst_with(&self, period: Option<f64>) -> Option<Burst> {
        Some(Burst::new(self.burst?, self.threads, period.unwrap_or(USUAL_PERIOD_SECONDS)))
    }

    fn added_under(&self, own: &CpuUse) -> Option<f64> {
        Some(self.burst_with(own.period_seconds)?.added_seconds(own.limit_cores?))
    }

    fn describe(&self, burst: Burst) -> (Value, String) {
        let (free, added) = (burst.unthrottled_seconds(), self.limit.map(|limit| burst.added_seconds(limit)));
        let data = json!({
            "unthrottled_seconds": free, "limit_cores": self.limit, "added_latency_seconds": added,
            "latency_seconds": added.map(|added| free + added), "smallest_limit_cores": burst.smallest_limit(),
            "throttled_periods": self.limit.map(|limit| burst.throttled_periods(limit)),
        });
        let under = self
            .limit
            .zip(added)
            .map(|(limit, added)| format!(" A limit of {} adds {}.", spelled(limit), millis(added)));
        let smallest = spelled(burst.smallest_limit());
        (
            data,
            format!(
                "With no limit the burst takes {}.{} The smallest limit that adds nothing is {smallest}.\n",
                millis(free),
                under.unwrap_or_default()
            ),
        )
    }

    /// Columns that nothing has a figure for are left out.
    fn table(&self, kind: &str, list: &[CpuUse]) -> Table {
        let cells = |own: &CpuUse| {
            let (number, percent) = (|value: f64| format!("{value:.3}"), |share: f64| format!("{:.1}%", 100.0 * share));
            [
                (kind, Some(own.name.clone())),
                ("cores", own.cores.map(number)),
                ("peak", own.peak_cores.map(number)),
                ("limit", own.limit_cores.map(spelled)),
                ("periods throttled", own.throttled_share.map(percent)),
                ("throttles a second", own.throttled_periods_per_second.map(|rate| format!("{rate:.2}"))),
                ("throttled s a second", own.throttled_seconds_per_second.map(number)),
                ("waited s a second", own.waited_seconds_per_second.map(number)),
                ("I/O pressure", own.io_pressure.map(percent)),
                ("added to the burst", self.added_under(own).map(millis)),
                ("in", if kind == "thread" { own.pod.clone().or(own.cgroup.clone()) } else { None }),
            ]
        };
        let rows: Vec<_> = list.iter().take(self.top).map(cells).collect();
        let columns: Vec<usize> = (0..11).filter(|&column| rows.iter().any(|row| row[column].1.is_some())).collect();
        let mut table = Table::new("", columns.iter().map(|&column| rows[0][column].0));
        table.rows.extend(
            rows.iter().map(|row| columns.iter().map(|&column| row[column].1.clone().unwrap_or_default()).collect()),
        );
        table.notes.extend((list.len() > self.top).then(|| format!("{} more; see --top.", list.len() - self.top)));
        table
    }
}
