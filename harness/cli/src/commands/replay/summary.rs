//! What the replays of many traces found together: the median, the p95 and the worst.

use serde_json::{Map, Value, json};
use skx_cluster::{Answer, Pool, Sizing};
use skx_core::summary::sample_at_quantile;
use skx_core::{Measure, Resource};
use skx_report::{Table, plain_number};

use super::digest::{Bill, Digest};
use crate::terminal::counted;

/// One run of each trace, all on the same nodes. There is at least one.
pub struct Summary<'a> {
    pub runs: Vec<&'a Digest>,
    pub pools: &'a [Pool],
}

/// The median, the p95 and the highest. Infinity stands for "no number is enough".
pub type Spread = [f64; 3];

/// A row of a table.
pub struct Figure {
    pub name: String,
    pub spread: Spread,
    spell: fn(f64) -> String,
}

impl Figure {
    fn new(name: impl Into<String>, spread: Spread, spell: fn(f64) -> String) -> Self {
        Self { name: name.into(), spread, spell }
    }

    pub fn cells(&self) -> [String; 3] {
        self.spread.map(|value| if value.is_finite() { (self.spell)(value) } else { "none do".to_owned() })
    }
}

fn table(title: String, figures: impl IntoIterator<Item = Figure>) -> Table {
    let mut table = Table::new(title, ["", "median", "p95", "worst"]);
    table.rows.extend(figures.into_iter().map(|own| [own.name.clone()].into_iter().chain(own.cells()).collect()));
    table
}

fn spread_json([median, p95, max]: Spread) -> Value {
    let number = |value: f64| if value.fract() == 0.0 { json!(value as i64) } else { json!(value) };
    json!({ "median": number(median), "p95": number(p95), "max": number(max) })
}

fn whole(value: f64) -> String {
    format!("{value:.0}")
}

pub fn money(value: f64) -> String {
    format!("{value:.*}", if 0.0 < value && value < 0.1 { 4 } else { 2 })
}

pub fn node_hours(value: f64) -> String {
    format!("{value:.*}", if value < 100.0 { 2 } else { 0 })
}

impl Summary<'_> {
    fn spread(&self, value: impl Fn(&Digest) -> f64) -> Spread {
        [50, 95, 100].map(|percent| sample_at_quantile(self.runs.iter().map(|run| value(run)), percent))
    }

    /// Of something about the fewest nodes. `None` if those were not looked for.
    fn of_sizings(&self, value: impl Fn(&Digest, &Sizing) -> f64) -> Option<Spread> {
        self.runs[0].fewest.as_ref()?;
        Some(self.spread(|run| run.sizing().map_or(f64::INFINITY, |sizing| value(run, sizing))))
    }

    pub fn fewest_nodes(&self) -> Option<Spread> {
        self.of_sizings(|_, sizing| sizing.nodes() as f64)
    }

    pub fn nodes_without_a_zone(&self) -> Option<Spread> {
        self.runs.iter().find_map(|run| run.without_a_zone.as_ref())?;
        let count = |answer: &Answer| answer.as_ref().ok().map(|sizing| sizing.nodes() as f64);
        // A trace that needs no pool with zones loses nothing.
        Some(
            self.spread(|run| {
                run.without_a_zone.as_ref().or(run.fewest.as_ref()).and_then(count).unwrap_or(f64::INFINITY)
            }),
        )
    }

    fn pools(&self) -> Vec<(&str, Spread)> {
        let of_pool = |index: usize| self.of_sizings(|_, sizing| sizing.counts[index] as f64);
        let pools = self.pools.iter().enumerate().filter(|_| self.runs.iter().any(|run| run.sizing().is_some()));
        pools.filter_map(|(index, pool)| Some((pool.name.as_str(), of_pool(index)?))).collect()
    }

    /// For an hour, and for as long as each trace lasts. `None` unless every pool has a price.
    pub fn costs(&self) -> Option<[Spread; 2]> {
        self.runs.iter().find_map(|run| run.sizing())?.price?;
        let hourly = self.of_sizings(|_, sizing| sizing.price.unwrap_or(0.0))?;
        Some([hourly, self.of_sizings(|run, sizing| sizing.price.unwrap_or(0.0) * run.hours)?])
    }

    /// Of something about the autoscaled clusters, if every trace has it.
    pub fn of_bills(&self, value: impl Fn(&Bill) -> Option<f64>) -> Option<Spread> {
        let of_run = |run: &Digest| value(run.autoscaled.as_ref()?);
        self.runs.iter().all(|run| of_run(run).is_some()).then(|| self.spread(|run| of_run(run).unwrap_or(0.0)))
    }

    /// The place of the trace that needs most nodes. Among equals, the one whose pods fare worst on the nodes as they
    /// were given.
    pub fn worst(&self) -> usize {
        let strain = |place: usize| {
            let run = self.runs[place];
            let busiest = run.peak_utilization.into_iter().flatten().fold(0.0, f64::max);
            (run.sizing().map_or(usize::MAX, Sizing::nodes), run.never_placed, run.waits.mean, busiest)
        };
        (1..self.runs.len()).fold(0, |worst, place| if strain(place) > strain(worst) { place } else { worst })
    }

    /// The most pods that the fewest nodes of any trace leave out.
    pub fn most_left_out(&self) -> usize {
        self.runs.iter().filter_map(|run| Some(run.sizing()?.left_out)).max().unwrap_or(0)
    }

    /// Those of all traces, each once.
    pub fn caveats(&self) -> Vec<String> {
        // Samples of one recording differ in how many owners a caveat names.
        let subject = |caveat: &str| caveat.split_once(" pods that ").map_or(caveat, |(_, what)| what).to_owned();
        let mut seen = std::collections::HashSet::new();
        self.runs.iter().flat_map(|run| &run.caveats).filter(|own| seen.insert(subject(own))).cloned().collect()
    }

    pub fn to_json(&self) -> Value {
        let mut data = json!({
            "traces": self.runs.len(), "worst": self.runs[self.worst()].name, "caveats": self.caveats(),
            "peak_nodes_in_use": spread_json(self.spread(|run| run.peak_nodes as f64)),
            "never_placed": spread_json(self.spread(|run| run.never_placed as f64)),
            "p95_wait_seconds": spread_json(self.spread(|run| run.waits.p95)),
        });
        if let Some(fewest) = self.fewest_nodes() {
            data["fewest_nodes"] = spread_json(fewest);
            let pools = self.pools().into_iter().map(|(name, own)| (name.to_owned(), spread_json(own)));
            (data["pools"], data["pods_left_out"]) = (Map::from_iter(pools).into(), self.most_left_out().into());
        }
        if let Some(nodes) = self.nodes_without_a_zone() {
            data["nodes_without_a_zone"] = spread_json(nodes);
        }
        if let Some([hourly, whole]) = self.costs() {
            (data["cost_per_hour"], data["cost"]) = (spread_json(hourly), spread_json(whole));
        }
        self.autoscaled().for_each(|(key, figure)| data["autoscaled"][key] = spread_json(figure.spread));
        data
    }

    /// Such as `39 simulated traces`.
    pub fn traces(&self) -> String {
        let is_simulated = self.runs.iter().any(|run| run.is_simulated);
        counted(self.runs.len(), if is_simulated { "simulated trace" } else { "trace" })
    }

    /// How the traces fare on the nodes as they were given.
    pub fn outcomes(&self, placement: &str) -> Table {
        let mut figures = vec![
            Figure::new("most nodes in use", self.spread(|run| run.peak_nodes as f64), whole),
            Figure::new("pods", self.spread(|run| run.pods as f64), whole),
            Figure::new("pods never placed", self.spread(|run| run.never_placed as f64), whole),
            Figure::new("mean wait (s)", self.spread(|run| run.waits.mean), plain_number),
            Figure::new("p95 wait (s)", self.spread(|run| run.waits.p95), plain_number),
        ];
        for resource in Resource::ALL.into_iter().filter(|own| self.runs[0].peak_utilization[*own as usize].is_some()) {
            let peaks = self.spread(|run| run.peak_utilization[resource as usize].unwrap_or(0.0));
            let name = format!("{} at its peak", Measure::from(resource).name());
            figures.push(Figure::new(name, peaks, |share| format!("{:.0}%", 100.0 * share)));
        }
        let title = format!("{} on {}, with {placement}", self.traces(), counted(self.runs[0].nodes, "node"));
        let mut table = table(title, figures);
        let with_misfits = self.runs.iter().filter_map(|run| run.misfits.first());
        if let Some(example) = with_misfits.clone().next() {
            let (count, owner) = (counted(with_misfits.count(), "trace"), &example.owner);
            table
                .notes
                .push(format!("In {count}, some pods fit no node, such as those of {owner}. --json lists them."));
        }
        if self.runs[0].fewest.is_none() {
            let worst = &self.runs[self.worst()].name;
            table.notes.push(format!("The worst trace is {worst}. --wait-limit finds how many nodes they need."));
        }
        table
    }

    /// Each with its key in the JSON.
    fn autoscaled(&self) -> impl Iterator<Item = (&'static str, Figure)> {
        let figure = |key, name, spread: Option<Spread>, spell| Some((key, Figure::new(name, spread?, spell)));
        [
            figure("most_nodes", "autoscaled: most nodes", self.of_bills(|own| Some(own.most_nodes as f64)), whole),
            figure("node_hours", "  node-hours", self.of_bills(|own| Some(own.all_node_hours())), node_hours),
            figure("cost", "  cost", self.of_bills(|own| own.cost), money),
            figure("p95_wait_seconds", "  p95 wait (s)", self.of_bills(|own| Some(own.waits.p95)), whole),
            figure("never_placed", "  pods never placed", self.of_bills(|own| Some(own.never_placed as f64)), whole),
        ]
        .into_iter()
        .flatten()
    }

    /// What a fixed cluster and an autoscaled one come to, as far as that was asked.
    pub fn needs(&self) -> Vec<Figure> {
        let mut figures = Vec::from_iter(self.fewest_nodes().map(|nodes| Figure::new("fixed: nodes", nodes, whole)));
        let pools = self.pools().into_iter().filter(|(_, counts)| self.pools.len() > 1 && counts[2] > 0.0);
        figures.extend(pools.map(|(name, counts)| Figure::new(format!("  of {name}"), counts, whole)));
        figures.extend(self.costs().map(|[_, in_all]| Figure::new("  cost", in_all, money)));
        figures.extend(
            self.nodes_without_a_zone().map(|nodes| Figure::new("  nodes to survive a lost zone", nodes, whole)),
        );
        figures.extend(self.autoscaled().map(|(_, figure)| figure));
        figures
    }

    pub fn needs_table(&self) -> Option<Table> {
        let figures = self.needs();
        (!figures.is_empty()).then(|| table("What they need. A cost is for the whole trace".to_owned(), figures))
    }
}
