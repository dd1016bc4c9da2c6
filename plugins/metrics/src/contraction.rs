use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::summary::mean;
use skx_core::{Comparison, Goal, Metric, Phase, ScopeGraph, Score, Trace};

/// As in [`Chain::visits`](skx_core::Chain::visits).
const MAX_STEPS: f64 = 256.0;

/// What contraction cost, and what it kept. It needs the generator, so only experiments have it.
///
/// Cost, summed over the scopes: `states` (at the largest), `states_kept`, `edges_added` and `peak_edges`.
///
/// Fidelity: `visit_mass` is the share of its arrivals that a walk as long as the tail, on the graph before contraction,
/// makes at states that survive; phases multiply, and scopes count by their expected events. `visit-probability` orders
/// by nearly the same figure, so it wins this one by design. `mass_moved` is the mean share of a row that was lost and
/// spread again. `event_rate` is the samples' events a second, over those of the input.
///
/// The statistics `context` draw their own waits and changes, and ask the graph little but which states are left, so
/// under them `mass_moved` says little about the traces.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ContractionFigures {}

skx_core::register!(Metric, ContractionFigures);

#[typetag::serde(name = "contraction")]
impl Metric for ContractionFigures {
    fn score(&self, comparison: &Comparison<'_>) -> Vec<Score> {
        let graphs = graphs_of(comparison);
        let figures =
            |of: fn(&[Phase]) -> f64| graphs.clone().map(|graphs| graphs.iter().map(move |graph| of(graph.phases())));
        let total = |name: &str, of| Score::new(name, figures(of).map(Iterator::sum));
        let average = |name: &str, of| Score::new(name, figures(of).map(mean));
        vec![
            total("states", |phases| phases.iter().map(|phase| phase.expansion.states).max().unwrap_or(0) as f64),
            total("states_kept", |phases| phases.last().map_or(0, |phase| phase.contraction.states) as f64),
            total("edges_added", |phases| phases.iter().map(|phase| phase.contraction.edges_added as f64).sum()),
            total("peak_edges", |phases| {
                phases.iter().map(|phase| phase.contraction.peak_edges).max().unwrap_or(0) as f64
            }),
            Score::new(
                "visit_mass",
                graphs.clone().and_then(|graphs| visit_mass(graphs, comparison.real.duration() as f64)),
            ),
            average("mass_moved", |phases| {
                1.0 - phases.iter().map(|phase| 1.0 - phase.contraction.mass_moved).product::<f64>()
            }),
            Score::new("event_rate", graphs.clone().and_then(|_| event_rate(comparison))),
        ]
    }

    fn goal(&self, score: &str) -> Option<Goal> {
        match score {
            "edges_added" | "peak_edges" => Some(Goal::Lower),
            "visit_mass" => Some(Goal::Higher),
            _ => None,
        }
    }
}

pub(crate) fn graphs_of<'a>(comparison: &Comparison<'a>) -> Result<&'a [ScopeGraph], String> {
    if comparison.graphs.is_empty() { Err("there is no graph to look at".to_owned()) } else { Ok(comparison.graphs) }
}

fn event_rate(comparison: &Comparison<'_>) -> Result<f64, String> {
    let rate = |trace: &Trace| {
        let changes = trace.later_changes().iter().filter(|change| trace.catalog().key(change.object).is_workload());
        let mut times: Vec<i64> = changes.map(|change| change.time).collect();
        times.dedup();
        times.len() as f64 / trace.duration().max(1) as f64
    };
    let input = comparison.prefix.map(rate).filter(|rate| *rate > 0.0).ok_or("the input has no event")?;
    Ok(mean(comparison.samples.iter().map(rate)) / input)
}

fn visit_mass(graphs: &[ScopeGraph], span: f64) -> Result<f64, String> {
    let (mut kept, mut all) = (0.0, 0.0);
    for graph in graphs {
        let (events, share) = kept_arrivals(graph, span).ok_or("the graphs before contraction were not kept")?;
        kept += events * share;
        all += events;
    }
    if all > 0.0 { Ok(kept / all) } else { Err("no walk can move".to_owned()) }
}

/// The events that a scope is expected to have, and the share of them that end at surviving states.
fn kept_arrivals(graph: &ScopeGraph, span: f64) -> Option<(f64, f64)> {
    let recorded = graph.scope().paths.iter().map(|path| path.steps.len()).sum::<usize>();
    let events = recorded as f64 * span / graph.observed().duration().max(1) as f64;
    let mut share = 1.0;
    for phase in graph.phases() {
        let phase = phase.graphs.as_ref()?;
        let arrivals = phase.expanded.expected_arrivals(events.round().clamp(1.0, MAX_STEPS) as usize);
        share *=
            phase.survivors.iter().map(|&node| arrivals[node as usize]).sum::<f64>() / arrivals.iter().sum::<f64>();
    }
    Some((events, share))
}
