use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;
use skx_core::Result;
use skx_metrics::{ActionCount, Activity, ArrivalActivity};
use skx_report::{Table, plain_number, printable, wrapped};

use super::arguments::trace_files;
use super::inputs::read_trace;
use crate::status::Status;
use crate::terminal::{Terminal, counted};

/// `--json` has all of them.
const SIZES_SHOWN: usize = 6;

/// Show what a trace does: action frequencies, up and down shares, sizes of changes, and arrivals
#[derive(Args)]
#[command(after_help = "Example:\n  skx inspect recording.sktrace")]
pub struct Inspect {
    /// A SimKube trace, or a folder of them
    trace: PathBuf,
}

impl Inspect {
    pub fn run(self, terminal: &Terminal) -> Result<Status> {
        let files = trace_files(std::slice::from_ref(&self.trace))?;
        let activities: Vec<Activity> =
            files.iter().map(|file| Activity::of(&read_trace(file, terminal)?)).collect::<Result<_>>()?;
        let each = || files.iter().zip(&activities);
        let text = || each().map(|(file, activity)| describe(file, activity)).collect::<Vec<_>>().join("\n");
        if let [only] = &activities[..] {
            terminal.show(only, text)?;
        } else {
            let named = |(file, activity): (&PathBuf, &Activity)| {
                let mut data = json!(activity);
                data["file"] = file.display().to_string().into();
                data
            };
            terminal.show(&json!({ "traces": each().map(named).collect::<Vec<_>>() }), text)?;
        }
        Ok(Status::Done)
    }
}

fn describe(path: &Path, activity: &Activity) -> String {
    let objects: Vec<_> = activity.objects.iter().map(|(kind, count)| counted(*count, kind)).collect();
    let heading = printable(&format!(
        "{}{}: {} s, {}; {} to workloads, {}.",
        path.display(),
        if activity.simulated { " (simulated)" } else { "" },
        activity.duration_seconds,
        if objects.is_empty() { "no objects".to_owned() } else { objects.join(", ") },
        counted(activity.changes, "change"),
        counted(activity.events, "event"),
    ));
    let actions =
        if activity.changes == 0 { "No workload changes in this trace.\n".to_owned() } else { actions(activity) };
    let workloads = if activity.workloads.is_empty() { String::new() } else { format!("\n{}", workloads(activity)) };
    let arrivals = activity.arrivals.as_ref().map(arrivals).unwrap_or_default();
    format!("{heading}\n\n{actions}{workloads}{arrivals}")
}

fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

fn sizes(action: &ActionCount) -> String {
    let shown = action.sizes.iter().take(SIZES_SHOWN).map(|(size, count)| format!("{size} (x{count})"));
    let rest =
        action.sizes.len().checked_sub(SIZES_SHOWN).filter(|rest| *rest > 0).map(|rest| format!("and {rest} more"));
    shown.chain(rest).collect::<Vec<_>>().join(", ")
}

fn cells(action: &ActionCount) -> [String; 5] {
    let direction = action.direction_share.map(percent).unwrap_or_default();
    [action.action.clone(), action.count.to_string(), percent(action.share), direction, sizes(action)]
}

const ACTION_COLUMNS: [&str; 5] = ["action", "count", "of all", "of up and down", "sizes"];

fn actions(activity: &Activity) -> String {
    let mut table = Table::new("", ACTION_COLUMNS);
    table.rows.extend(activity.actions.iter().map(|action| cells(action).to_vec()));
    table.to_terminal()
}

fn workloads(activity: &Activity) -> String {
    let mut table = Table::new("", ["workload", "replicas"].into_iter().chain(ACTION_COLUMNS));
    for workload in &activity.workloads {
        let range = if workload.max_replicas > workload.min_replicas {
            format!("-{}", workload.max_replicas)
        } else {
            String::new()
        };
        let mut name = [workload.workload.clone(), format!("{}{range}", workload.min_replicas)];
        if workload.actions.is_empty() {
            table.rows.push([&name[..], &["no change".to_owned()]].concat());
        }
        table
            .rows
            .extend(workload.actions.iter().map(|action| [&std::mem::take(&mut name)[..], &cells(action)].concat()));
    }
    table.to_terminal()
}

fn arrivals(arrivals: &ArrivalActivity) -> String {
    let mut sentences = vec![format!(
        "{} Jobs or bare Pods arrive, {} an hour. On average {} of their pods run, and {} at most.",
        arrivals.count,
        plain_number(arrivals.per_hour),
        plain_number(arrivals.mean_running),
        arrivals.most_running
    )];
    if let Some(swing) = arrivals.daily_swing {
        sentences
            .push(format!("The busiest three hours of the day have {swing:.1} times the arrivals of the quietest."));
    }
    if let Some(dispersion) = arrivals.dispersion {
        sentences.push(format!(
            "The variance of the counts in {} s is {dispersion:.1} times their mean; without bursts or cycles it is 1.",
            arrivals.bin_seconds
        ));
    }
    let mut text = format!("\n{}", wrapped("", &sentences.join(" ")));
    let mut sizes = Table::new("", ["each arrival", "median", "90th percentile", "most"]);
    let rows = [
        ("pods", "pods", 1.0),
        ("cpu", "cpu (cores)", 1.0),
        ("memory", "memory (GiB)", f64::from(1 << 30)),
        ("gpu", "gpu", 1.0),
        ("lifetime", "lifetime (s)", 1.0),
    ];
    for (key, name, unit) in rows {
        let cells = arrivals.quantiles[key].map(|value| plain_number(value / unit));
        sizes.rows.push([name.to_owned()].into_iter().chain(cells).collect());
    }
    text += &format!("\n{}", sizes.to_terminal());
    if let Some(by_hour) = arrivals.by_hour {
        let mut hours = Table::new("", ["from (UTC)", "arrivals in that hour", "+1h", "+2h", "+3h", "+4h", "+5h"]);
        for (counts, first) in by_hour.chunks(6).zip((0..).step_by(6)) {
            let cells = counts.iter().map(|count| format!("{count:.1}"));
            hours.rows.push([format!("{first:02}:00")].into_iter().chain(cells).collect());
        }
        text += &format!("\n{}", hours.to_terminal());
    }
    text
}
