//! What replays found, as JSON, tables and figures.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Value, json};
use skx_cluster::{Fate, Millis, Outcome, Percent, Repacking, Waits, Workload};
use skx_core::{Amounts, Measure, NodeSpec, Resource, Result};
use skx_report::{Block, LoadCurve, NodeBlocks, ReportFile, Table, plain_number, replay_page};

use crate::terminal::counted;

/// Utilisation over time is given as this many means.
const STEPS: i64 = 100;
/// The tables name this many things of a kind. The JSON has all.
const MAX_LISTED: usize = 10;

/// One workload at one level of stress.
pub struct Run<'a> {
    pub name: &'a str,
    pub is_simulated: bool,
    pub workload: &'a Workload,
    pub level: Percent,
    pub nodes: Vec<NodeSpec>,
    pub outcome: Outcome,
    /// If it was looked for: the fewest nodes, if any number is enough.
    pub fewest: Option<Option<usize>>,
    pub repacking: Option<Repacking>,
}

pub struct Findings<'a> {
    pub placement: &'a str,
    pub wait_limit: Option<f64>,
    /// At least one.
    pub runs: Vec<Run<'a>>,
}

fn seconds(time: Millis) -> f64 {
    time as f64 / 1e3
}

fn by_resource(value: impl Fn(Resource) -> f64) -> Value {
    Resource::ALL.into_iter().map(|resource| (Measure::from(resource).name(), value(resource))).collect()
}

fn describe_size(size: Amounts) -> String {
    let parts = Resource::ALL.into_iter().filter(|resource| size[*resource] > 0);
    parts
        .map(|resource| format!("{} {}", Measure::from(resource).name(), resource.spell(size[resource])))
        .collect::<Vec<_>>()
        .join(", ")
}

/// The figures of some runs together.
fn totals(runs: &[&Run<'_>]) -> Value {
    let outcomes = || runs.iter().map(|run| &run.outcome);
    let (waits, count) = (Waits::of(outcomes()), |fate| outcomes().map(|outcome| outcome.count(fate)).sum::<usize>());
    let (pods, weight) =
        (outcomes().map(|outcome| outcome.pods.len()).sum::<usize>(), |outcome: &Outcome| outcome.end.max(1) as f64);
    let time = outcomes().map(weight).sum::<f64>();
    json!({
        "nodes": runs[0].nodes.len(), "removed_percent": runs[0].level,
        "simulated": runs.iter().any(|run| run.is_simulated),
        "pods": pods, "placed": count(Fate::Placed), "never_placed": pods - count(Fate::Placed),
        "fit_no_node": count(Fate::FitsNoNode), "deleted_waiting": count(Fate::DeletedWaiting),
        "still_waiting": count(Fate::StillWaiting), "evictions": outcomes().map(|outcome| outcome.evictions).sum::<usize>(),
        "mean_wait_seconds": waits.mean, "p95_wait_seconds": waits.p95, "max_wait_seconds": waits.max,
        "utilization": by_resource(|resource| {
            outcomes().map(|outcome| outcome.utilization(0..outcome.end, resource) * (weight(outcome) / time)).sum()
        }),
        "peak_nodes_in_use": runs.iter().map(|run| run.peak_nodes()).max(),
    })
}

impl Run<'_> {
    fn title(&self) -> String {
        format!("{}{}", self.name, if self.is_simulated { " (simulated)" } else { "" })
    }

    fn peak_nodes(&self) -> usize {
        self.outcome.timeline.iter().map(|moment| moment.busy_nodes).max().unwrap_or(0)
    }

    /// For each step, the shares of CPU, memory and GPU in use, and the pods that wait.
    fn steps(&self) -> Vec<[f64; 4]> {
        let (outcome, count) = (&self.outcome, STEPS.min(self.outcome.end.max(1)));
        let step = |index: i64| {
            let span = || outcome.end * index / count..outcome.end * (index + 1) / count;
            let [cpu, memory, gpu] = Resource::ALL.map(|resource| outcome.utilization(span(), resource));
            [cpu, memory, gpu, outcome.mean(span(), |moment| moment.waiting as f64)]
        };
        (0..count).map(step).collect()
    }

    /// How many pods of each owner and size fit no node.
    fn too_large(&self) -> BTreeMap<(&str, Amounts), usize> {
        let mut counts = BTreeMap::new();
        for (pod, _) in
            self.workload.pods.iter().zip(&self.outcome.pods).filter(|(_, (fate, _))| *fate == Fate::FitsNoNode)
        {
            *counts.entry((self.workload.owners[pod.owner].as_str(), pod.size)).or_default() += 1;
        }
        counts
    }

    /// Whose pod moves, from which node, and to which.
    fn moves(&self) -> impl Iterator<Item = [&str; 3]> {
        self.repacking.iter().flat_map(|plan| &plan.moves).map(|one| {
            [
                &self.workload.owners[self.workload.pods[one.pod].owner],
                &self.nodes[one.from.node].name,
                &self.nodes[one.to.node].name,
            ]
            .map(String::as_str)
        })
    }

    fn to_json(&self) -> Value {
        let (mut data, steps) = (totals(&[self]), self.steps());
        data["trace"] = self.name.into();
        data["duration_seconds"] = seconds(self.outcome.end).into();
        data["peak_utilization"] = by_resource(|resource| {
            self.outcome.timeline.iter().map(|moment| self.outcome.share(moment, resource)).fold(0.0, f64::max)
        });
        let step = |([cpu, memory, gpu, waiting], index): (&[f64; 4], u32)| {
            let from = seconds(self.outcome.end) * f64::from(index) / steps.len() as f64;
            json!({ "from_seconds": from, "cpu": cpu, "memory": memory, "gpu": gpu, "waiting": waiting })
        };
        data["timeline"] = steps.iter().zip(0..).map(step).collect();
        let too_large = self.too_large().into_iter();
        data["too_large"] = too_large
            .map(|((owner, size), pods)| json!({ "owner": owner, "requests": describe_size(size), "pods": pods }))
            .collect();
        self.fewest.iter().for_each(|fewest| data["fewest_nodes"] = json!(fewest));
        if let Some(plan) = &self.repacking {
            let [before, after] = plan.nodes_in_use();
            let migrations: Value =
                self.moves().map(|[owner, from, to]| json!({ "owner": owner, "from": from, "to": to })).collect();
            data["repack"] = json!({
                "at_seconds": seconds(plan.time), "nodes_before": before, "nodes_after": after, "nodes_saved": before - after,
                "moves": plan.moves.len(), "migrations": migrations,
            });
        }
        data
    }

    fn repack_table(&self, plan: &Repacking) -> Table {
        let [before, after] = plan.nodes_in_use();
        let title = format!(
            "Repacking {} on {} at {} s saves {}, from {before} in use to {after}, with {}",
            self.title(),
            counted(self.nodes.len(), "node"),
            seconds(plan.time),
            counted(before - after, "node"),
            counted(plan.moves.len(), "move")
        );
        let mut table = Table::new(title, ["a pod of", "from", "to"]);
        table.rows.extend(self.moves().take(MAX_LISTED).map(|cells| cells.map(str::to_owned).to_vec()));
        table.notes.extend((plan.moves.len() > MAX_LISTED).then(|| "--json lists every move.".to_owned()));
        table
    }

    /// The nodes that were in use: first those that the plan changes.
    fn blocks(&self, plan: &Repacking) -> Vec<NodeBlocks> {
        let moved: HashSet<usize> = plan.moves.iter().map(|one| one.pod).collect();
        let of_node = |(node, spec): (usize, &NodeSpec)| {
            let block = |&pod: &usize| {
                let share = |resource| self.workload.pods[pod].size[resource] as f64 / spec.capacity[resource] as f64;
                Block { cpu: share(Resource::Cpu), memory: share(Resource::Memory), moves: moved.contains(&pod) }
            };
            let [before, after] = [&plan.before, &plan.after].map(|layout| layout[node].iter().map(block).collect());
            NodeBlocks { name: spec.name.clone(), before, after }
        };
        let mut drawn: Vec<_> =
            self.nodes.iter().enumerate().map(of_node).filter(|node| !node.before.is_empty()).collect();
        drawn.sort_by_key(|node| node.before.len() == node.after.len());
        drawn
    }
}

impl Findings<'_> {
    /// `runs` has each run. The other keys are those of the first level, over all traces.
    pub fn to_json(&self) -> Value {
        let first: Vec<&Run<'_>> = self.runs.iter().filter(|run| run.level == self.runs[0].level).collect();
        let runs: Vec<Value> = self.runs.iter().map(Run::to_json).collect();
        let mut data = if first.len() == 1 { runs[0].clone() } else { totals(&first) };
        data["placement"] = self.placement.into();
        data["runs"] = runs.into();
        data
    }

    pub fn tables(&self) -> Vec<Table> {
        let header =
            ["trace", "nodes", "most in use", "pods", "never placed", "mean wait", "p95 wait", "cpu", "memory", "gpu"];
        let mut table = Table::new(
            format!("Replayed with {}. Waits are in seconds; utilisation is the mean over time", self.placement),
            header,
        );
        for run in &self.runs {
            let (outcome, waits) = (&run.outcome, Waits::of([&run.outcome]));
            let counts = [
                run.nodes.len(),
                run.peak_nodes(),
                outcome.pods.len(),
                outcome.pods.len() - outcome.count(Fate::Placed),
            ];
            let utilization = Resource::ALL.map(|resource| match outcome.capacity[resource] {
                0 => "n/a".to_owned(),
                _ => format!("{:.1}%", 100.0 * outcome.utilization(0..outcome.end, resource)),
            });
            let cells =
                counts.map(|count| count.to_string()).into_iter().chain([waits.mean, waits.p95].map(plain_number));
            table.rows.push([run.title()].into_iter().chain(cells).chain(utilization).collect());
            table.notes.extend(self.notes(run));
        }
        let repackings = self.runs.iter().filter_map(|run| Some(run.repack_table(run.repacking.as_ref()?)));
        [table].into_iter().chain(repackings).collect()
    }

    fn notes(&self, run: &Run<'_>) -> Vec<String> {
        let (place, too_large) = (format!("{} on {}", run.name, counted(run.nodes.len(), "node")), run.too_large());
        let mut notes: Vec<String> = (too_large.iter().take(MAX_LISTED))
            .map(|((owner, size), pods)| {
                format!("{place}: no node can hold {} of {owner} ({}).", counted(*pods, "pod"), describe_size(*size))
            })
            .collect();
        notes.extend(
            (too_large.len() > MAX_LISTED)
                .then(|| format!("{place}: --json lists {} more like these.", too_large.len() - MAX_LISTED)),
        );
        let [deleted, left] = [Fate::DeletedWaiting, Fate::StillWaiting].map(|fate| run.outcome.count(fate));
        notes.extend(
            (deleted + left > 0)
                .then(|| format!("{place}: {deleted} waited until they were deleted, and {left} until the end.")),
        );
        notes.extend(
            (run.outcome.evictions > 0)
                .then(|| format!("{place}: {} for lack of memory.", counted(run.outcome.evictions, "eviction"))),
        );
        notes.extend(run.fewest.zip(self.wait_limit).map(|(fewest, limit)| match fewest {
            Some(count) => {
                let but = if too_large.is_empty() { "" } else { ", not counting pods that fit no node" };
                format!("{}: the fewest nodes that keep the p95 wait within {limit} s{but}: {count}.", run.name)
            }
            None => format!("{}: no number of these nodes keeps the p95 wait within {limit} s.", run.name),
        }));
        notes
    }

    /// It draws the repacking of the first run.
    pub fn page(&self) -> Result<Vec<ReportFile>> {
        let curve = |run: &Run<'_>| LoadCurve {
            name: format!("{}, {}", run.title(), counted(run.nodes.len(), "node")),
            seconds: seconds(run.outcome.end),
            steps: run.steps(),
        };
        let first = &self.runs[0];
        let drawn = first.repacking.as_ref().map(|plan| (first.repack_table(plan).title, first.blocks(plan)));
        let repacking = drawn.as_ref().map(|(title, nodes)| (title.as_str(), &nodes[..]));
        replay_page(&self.tables(), &self.runs.iter().map(curve).collect::<Vec<_>>(), repacking)
    }
}
