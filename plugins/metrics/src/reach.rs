use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::summary::mean;
use skx_core::{Comparison, Goal, Measure, Member, Metric, ScopeGraph, Score};

use crate::contraction::graphs_of;
use crate::history::{GRID_POINTS, grid, history, value_at};

/// How far the graph that is walked reaches. It needs the generator, so only experiments have it.
///
/// `reach` is the distance from the start to the farthest state that a walk can get to, in replicas summed over a
/// scope's workloads. `covered` is the share of 50 times in the real tail at which a walk could have the real replicas
/// of all those workloads. Both are means over the scopes that follow no load. `states_seen` counts the different states of all phases,
/// summed over the scopes.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Reach {}

skx_core::register!(Metric, Reach);

#[typetag::serde(name = "reach")]
impl Metric for Reach {
    fn score(&self, comparison: &Comparison<'_>) -> Vec<Score> {
        let graphs = graphs_of(comparison);
        let each = graphs.clone().and_then(|graphs| {
            let each: Vec<_> = graphs
                .iter()
                .filter(|graph| !graph.has_follower())
                .map(|graph| reach_and_cover(graph, comparison))
                .collect();
            if each.is_empty() { Err("the replicas follow a load, and are in no graph".to_owned()) } else { Ok(each) }
        });
        vec![
            Score::new("reach", each.clone().map(|each| mean(each.iter().map(|scope| scope.0)))),
            Score::new("covered", each.map(|each| mean(each.iter().map(|scope| scope.1)))),
            Score::new("states_seen", graphs.map(|graphs| graphs.iter().map(|graph| graph.states_seen() as f64).sum())),
        ]
    }

    fn goal(&self, score: &str) -> Option<Goal> {
        ["reach", "covered"].contains(&score).then_some(Goal::Higher)
    }
}

fn reach_and_cover(graph: &ScopeGraph, comparison: &Comparison<'_>) -> (f64, f64) {
    let (scope, chain, mut state) = (graph.scope(), graph.chain(), Vec::new());
    let mut replicas = |node| {
        graph.read_state(node, &mut state);
        scope.members.iter().map(Member::replicas_field).map(|field| state[field]).collect::<Vec<_>>()
    };
    let start = chain.starts()[0];
    let (mut found, mut pending) = (HashSet::from([start]), vec![start]);
    while let Some(node) = pending.pop() {
        pending.extend(chain.row(node).iter().map(|edge| edge.target).filter(|&target| found.insert(target)));
    }
    let (first, reachable): (_, HashSet<_>) = (replicas(start), found.into_iter().map(replicas).collect());
    let distance = |other: &Vec<i64>| other.iter().zip(&first).map(|(a, b)| a.abs_diff(*b)).sum::<u64>();

    let workloads: Vec<_> = scope.members.iter().map(|member| scope.catalog.key(member.object)).collect();
    let span = comparison.real.duration();
    let real = history(comparison.real, &workloads, Measure::Replicas, span);
    let is_covered = |time| reachable.contains(&real.iter().map(|series| value_at(series, time)).collect::<Vec<_>>());
    (
        reachable.iter().map(distance).max().unwrap_or(0) as f64,
        mean(grid(span, GRID_POINTS).map(|time| f64::from(is_covered(time)))),
    )
}
