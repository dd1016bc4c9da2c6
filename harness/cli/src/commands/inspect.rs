use std::path::PathBuf;

use clap::Args;
use skx_core::Result;
use skx_metrics::{ActionCount, Activity};
use skx_report::{Table, printable};

use super::inputs::read_trace;
use crate::status::Status;
use crate::terminal::{Terminal, counted};

/// `--json` has all of them.
const SIZES_SHOWN: usize = 6;

/// Show what a trace does: action frequencies, up and down shares, and sizes of changes
#[derive(Args)]
#[command(after_help = "Example:\n  skx inspect recording.sktrace")]
pub struct Inspect {
    /// A SimKube trace
    trace: PathBuf,
}

impl Inspect {
    pub fn run(self, terminal: &Terminal) -> Result<Status> {
        let activity = Activity::of(&read_trace(&self.trace, terminal)?)?;
        terminal.show(&activity, || {
            let objects: Vec<_> = activity.objects.iter().map(|(kind, count)| counted(*count, kind)).collect();
            let heading = printable(&format!(
                "{}{}: {} s, {}; {} to workloads, {}.",
                self.trace.display(),
                if activity.simulated { " (simulated)" } else { "" },
                activity.duration_seconds,
                if objects.is_empty() { "no objects".to_owned() } else { objects.join(", ") },
                counted(activity.changes, "change"),
                counted(activity.events, "event"),
            ));
            let actions = if activity.changes == 0 {
                "No workload changes in this trace.\n".to_owned()
            } else {
                actions(&activity)
            };
            let workloads =
                if activity.workloads.is_empty() { String::new() } else { format!("\n{}", workloads(&activity)) };
            format!("{heading}\n\n{actions}{workloads}")
        })?;
        Ok(Status::Done)
    }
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
