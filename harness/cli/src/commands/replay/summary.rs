//! What the replays of many traces found together: the median, the p95 and the worst.

use serde_json::{Map, Value, json};
use skx_cluster::{Fate, Sizing, Waits};
use skx_core::summary::{SAMPLES_FOR_A_BAND, sample_at_quantile};
use skx_core::{Measure, Resource};
use skx_report::{Table, plain_number};

use super::run::{Run, pool_name};
use crate::terminal::counted;

/// One run of each trace, all on the same nodes.
pub struct Summary<'a> {
    pub runs: Vec<&'a Run<'a>>,
    pub wait_limit: Option<f64>,
}

/// The median, the p95 and the highest. Infinity stands for "no number is enough".
type Spread = [f64; 3];

fn spread_json([median, p95, max]: Spread) -> Value {
    let number = |value: f64| if value.fract() == 0.0 { json!(value as i64) } else { json!(value) };
    json!({ "median": number(median), "p95": number(p95), "max": number(max) })
}

fn row(name: impl Into<String>, spread: Spread, spell: impl Fn(f64) -> String) -> Vec<String> {
    let cell = |value: f64| if value.is_finite() { spell(value) } else { "none do".to_owned() };
    [name.into()].into_iter().chain(spread.map(cell)).collect()
}

fn whole(value: f64) -> String {
    format!("{value:.0}")
}

fn money(value: f64) -> String {
    format!("{value:.2}")
}

impl Summary<'_> {
    fn spread(&self, value: impl Fn(&Run<'_>) -> f64) -> Spread {
        [50, 95, 100].map(|percent| sample_at_quantile(self.runs.iter().map(|run| value(run)), percent))
    }

    /// Of something about the fewest nodes. `None` if those were not looked for.
    fn of_sizings(&self, value: impl Fn(&Run<'_>, &Sizing) -> f64) -> Option<Spread> {
        self.runs[0].sizing.as_ref()?;
        Some(self.spread(|run| run.found_sizing().map_or(f64::INFINITY, |sizing| value(run, sizing))))
    }

    fn fewest_nodes(&self) -> Option<Spread> {
        self.of_sizings(|_, sizing| sizing.nodes() as f64)
    }

    fn pools(&self) -> Vec<(String, Spread)> {
        let Some(any) = self.runs.iter().find_map(|run| run.found_sizing()) else { return Vec::new() };
        let pool = |(index, (node, _)): (usize, &(_, _))| {
            Some((pool_name(node), self.of_sizings(|_, sizing| sizing.pools[index].1 as f64)?))
        };
        any.pools.iter().enumerate().filter_map(pool).collect()
    }

    /// For an hour, and for as long as each trace lasts. `None` unless every pool has a price.
    fn costs(&self) -> Option<[Spread; 2]> {
        self.runs.iter().find_map(|run| run.found_sizing())?.price()?;
        let hourly = self.of_sizings(|_, sizing| sizing.price().unwrap_or(0.0))?;
        Some([hourly, self.of_sizings(|run, sizing| sizing.price().unwrap_or(0.0) * run.hours())?])
    }

    /// The trace that needs most nodes. Among equals, the one whose pods fare worst on the nodes as they were given.
    fn worst(&self) -> &Run<'_> {
        let strain = |run: &Run<'_>| {
            let nodes = run.found_sizing().map_or(usize::MAX, Sizing::nodes);
            let busiest = Resource::ALL.map(|resource| run.peak_utilization(resource)).into_iter().fold(0.0, f64::max);
            (nodes, run.never_placed(), Waits::of([&run.outcome]).mean, busiest)
        };
        self.runs.iter().skip(1).fold(self.runs[0], |worst, run| if strain(run) > strain(worst) { run } else { worst })
    }

    /// The most pods that the fewest nodes of any trace leave out.
    fn most_left_out(&self) -> usize {
        self.runs.iter().filter_map(|run| Some(run.found_sizing()?.left_out)).max().unwrap_or(0)
    }

    pub fn to_json(&self) -> Value {
        let mut data = json!({
            "traces": self.runs.len(), "worst": self.worst().name,
            "peak_nodes_in_use": spread_json(self.spread(|run| run.peak_nodes() as f64)),
            "never_placed": spread_json(self.spread(|run| run.never_placed() as f64)),
            "p95_wait_seconds": spread_json(self.spread(|run| Waits::of([&run.outcome]).p95)),
        });
        if let Some(fewest) = self.fewest_nodes() {
            data["fewest_nodes"] = spread_json(fewest);
            data["pools"] = Map::from_iter(self.pools().into_iter().map(|(name, own)| (name, spread_json(own)))).into();
            data["pods_left_out"] = self.most_left_out().into();
        }
        if let Some([hourly, whole]) = self.costs() {
            (data["cost_per_hour"], data["cost"]) = (spread_json(hourly), spread_json(whole));
        }
        data
    }

    fn traces(&self) -> String {
        let is_simulated = self.runs.iter().any(|run| run.is_simulated);
        counted(self.runs.len(), if is_simulated { "simulated trace" } else { "trace" })
    }

    /// How the traces fare on the nodes as they were given.
    pub fn outcomes(&self, placement: &str) -> Table {
        let title = format!("{} on {}, with {placement}", self.traces(), counted(self.runs[0].nodes.len(), "node"));
        let mut table = Table::new(title, ["", "median", "p95", "worst"]);
        table.rows.extend([
            row("most nodes in use", self.spread(|run| run.peak_nodes() as f64), whole),
            row("pods", self.spread(|run| run.outcome.pods.len() as f64), whole),
            row("pods never placed", self.spread(|run| run.never_placed() as f64), whole),
            row("mean wait (s)", self.spread(|run| Waits::of([&run.outcome]).mean), plain_number),
            row("p95 wait (s)", self.spread(|run| Waits::of([&run.outcome]).p95), plain_number),
        ]);
        for resource in Resource::ALL.into_iter().filter(|resource| self.runs[0].outcome.capacity[*resource] > 0) {
            let name = format!("{} at its peak", Measure::from(resource).name());
            table.rows.push(row(name, self.spread(|run| run.peak_utilization(resource)), |share| {
                format!("{:.0}%", 100.0 * share)
            }));
        }
        let with_large = self.runs.iter().filter(|run| run.outcome.count(Fate::FitsNoNode) > 0);
        if let Some(example) = with_large.clone().find_map(|run| run.too_large().into_keys().next()) {
            let count = counted(with_large.count(), "trace");
            table
                .notes
                .push(format!("In {count}, some pods fit no node, such as those of {}. --json lists them.", example.0));
        }
        if self.wait_limit.is_none() {
            table.notes.push(format!(
                "The worst trace is {}. --wait-limit finds how many nodes they need.",
                self.worst().name
            ));
        }
        table
    }

    /// The nodes that they need, if those were looked for.
    pub fn needs(&self) -> Option<Table> {
        let (fewest, limit, pools) = (self.fewest_nodes()?, self.wait_limit?, self.pools());
        let title = format!("The fewest nodes that place every pod, and 95% of them within {limit} s");
        let mut table = Table::new(title, ["", "median", "p95", "worst"]);
        table.rows.push(row("nodes", fewest, whole));
        table.rows.extend(pools.iter().map(|(name, own)| row(format!("  {name}"), *own, whole)));
        if let Some([hourly, whole]) = self.costs() {
            table.rows.extend([row("cost an hour", hourly, money), row("cost of the trace", whole, money)]);
        }
        let cost =
            self.costs().map(|[hourly, _]| format!(", which cost {} an hour", money(hourly[1]))).unwrap_or_default();
        table.notes.push(match fewest[1] {
            f64::INFINITY => format!("At p95, no number of these nodes is enough for the {}.", self.traces()),
            count => format!("At p95, the {} need {}{cost}.", self.traces(), counted(count as usize, "node")),
        });
        table.notes.push(format!("The worst trace is {}.", self.worst().name));
        if self.most_left_out() > 0 {
            let pods = counted(self.most_left_out(), "pod");
            table.notes.push(format!("That leaves out up to {pods} of a trace, for which no node is large enough."));
        }
        if pools.len() > 1 {
            table.notes.push("The pools keep their proportions, so the scarcest decides.".to_owned());
        }
        if self.runs.len() < SAMPLES_FOR_A_BAND {
            table.notes.push(format!(
                "A true p95 needs {SAMPLES_FOR_A_BAND} traces or more. This is their worst, which one more would exceed {:.0}% of the time.",
                100.0 / (self.runs.len() + 1) as f64
            ));
        }
        Some(table)
    }
}
