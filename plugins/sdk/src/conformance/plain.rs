//! The least that each stage can be. A plugin's own tests have no built-in stages to put around it.

use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};
use skx_core::*;

/// It is not registered, so no file can name it.
#[derive(Serialize, Deserialize)]
pub struct Plain {}

#[typetag::serde(name = "conformance suite")]
impl StatsExtractor for Plain {
    fn extract(&self, _: &Observations) -> Result<Box<dyn Statistics>> {
        Ok(Box::new(Self {}))
    }
}

impl Statistics for Plain {
    fn weight(&self, _: &Scope, _: &Transition<'_>) -> f64 {
        1.0
    }

    fn mean_wait(&self, _: &Scope, _: &Transition<'_>) -> f64 {
        100.0
    }
}

#[typetag::serde(name = "conformance suite")]
impl ActionSet for Plain {
    fn prepare(&self, _: &Observations) -> Result<Box<dyn Actions>> {
        Ok(Box::new(Self {}))
    }
}

impl Actions for Plain {
    fn list(&self, scope: &Scope, state: &[i64], out: &mut ActionList) {
        for field in scope.members.iter().filter(|member| member.exists(state)).map(Member::replicas_field) {
            let from = state[field];
            [from - 1, from + 1].into_iter().filter(|to| *to > 0).for_each(|to| out.push(&[Edit { field, from, to }]));
        }
    }
}

#[typetag::serde(name = "conformance suite")]
impl OrderingHeuristic for Plain {
    fn start(&self, chain: &Chain, _: &WorkGraph, _: Seed) -> Result<Box<dyn RemovalQueue>> {
        Ok(FixedOrder::queue(chain.nodes().rev().collect()))
    }
}

#[typetag::serde(name = "conformance suite")]
impl Contractor for Plain {
    fn start(&self, _: &Chain) -> Result<Box<dyn Contraction>> {
        Ok(Box::new(Self {}))
    }
}

impl Contraction for Plain {
    fn bypass(&mut self, graph: &mut WorkGraph, node: Node) {
        let exits: Vec<Edge> = graph.exits(node).copied().collect();
        for from in graph.predecessors(node).to_vec() {
            let first = graph.edge(from, node);
            graph.merge(from, exits.iter().filter_map(|&exit| Some(first?.then(exit))), Edge::or);
        }
    }
}

#[typetag::serde(name = "conformance suite")]
impl Walker for Plain {
    fn prepare(&self, _: &Observations) -> Result<Box<dyn Walks>> {
        Ok(Box::new(Self {}))
    }
}

/// The scopes take turns on one time line, and each uses all that the statistics offer.
impl Walks for Plain {
    fn walk(&self, walk: &Walk<'_>, emit: &mut dyn FnMut(Step) -> ControlFlow<()>) -> Result<()> {
        const TURNS: usize = 200;
        let (mut stream, mut time) = (walk.seed.stream(), walk.start.time);
        let place = |graph| (walk.start.node(graph), walk.statistics.context(graph, &walk.start));
        let mut places: Vec<_> = walk.graphs.iter().copied().map(place).collect();
        for (scope, graph) in walk.graphs.iter().enumerate().cycle().take(TURNS) {
            let (node, context) = &mut places[scope];
            let next = match context {
                Some(context) => context.next(*node, time, &mut SteadyClock, &mut stream),
                None => {
                    let row = graph.chain().row(*node);
                    let edge = row[stream.below(row.len())];
                    Some(Move {
                        target: edge.target,
                        wait: walk.statistics.draw_wait(graph.scope(), edge.mean_wait, &mut stream),
                    })
                }
            };
            let Some(Move { target, wait }) = next else { continue };
            if !(wait >= 0.0 && graph.chain().nodes().contains(&target)) {
                return Err(Error::Plugin(format!("it drew a wait of {wait} and state {target}")));
            }
            time = time.saturating_add((wait as i64).max(1));
            if std::mem::replace(node, target) != target && emit(Step { time, scope, node: target }).is_break()
                || time > walk.start.end
            {
                break;
            }
        }
        Ok(())
    }
}
