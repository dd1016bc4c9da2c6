use std::cmp::Reverse;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Chain, FixedOrder, Node, OrderingHeuristic, RemovalQueue, Result, Seed, Stream, WorkGraph};

/// Later walks find few states that the earlier ones did not.
const MAX_WALKS: usize = 1000;

/// Metric-dependent: keeps the states at which sampled walks rest, so that events are as composite as the input's.
///
/// It samples walks from the start, each up to its first turn from up to down or back. A walk passes through a state
/// with the probability that an event of the input is composite, and otherwise rests there. It always rests where an
/// earlier walk did. The first walk's rests are kept longest, then the second's, and so on. So what is kept reaches as
/// far as walks go, where `visit-probability` crowds around the start. It is made for the contractor `same-way`.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SampledWalks {}

skx_core::register!(OrderingHeuristic, SampledWalks);

#[typetag::serde(name = "sampled-walks")]
impl OrderingHeuristic for SampledWalks {
    fn start(&self, chain: &Chain, _graph: &WorkGraph, seed: Seed) -> Result<Box<dyn RemovalQueue>> {
        let (mut stream, mut ranks, mut rests) = (seed.stream(), vec![usize::MAX; chain.len()], 0);
        let mut state = Vec::new();
        let mut height = |node: Node| {
            chain.read_state(node, &mut state);
            state.iter().map(|value| i128::from(*value)).sum()
        };
        let heights: Vec<i128> = chain.nodes().map(&mut height).collect();
        for start in chain.starts().iter().cycle().take(chain.len().min(MAX_WALKS)) {
            let path = path_to_first_turn(chain, &heights, *start, &mut stream);
            for (step, node) in path.iter().enumerate() {
                let rank = &mut ranks[*node as usize];
                if *rank == usize::MAX && (step + 1 == path.len() || stream.uniform() >= chain.composite_share()) {
                    (*rank, rests) = (rests, rests + 1);
                }
            }
        }
        let mut order: Vec<Node> = chain.nodes().collect();
        order.sort_by_key(|&node| Reverse((ranks[node as usize], node)));
        Ok(FixedOrder::queue(order))
    }
}

/// Without the start. A state's height is the sum of its integers. At the edge of the graph a walk has to turn.
fn path_to_first_turn(chain: &Chain, heights: &[i128], mut node: Node, stream: &mut Stream) -> Vec<Node> {
    let (mut path, mut way) = (Vec::new(), None);
    while path.len() < chain.horizon().saturating_mul(2).min(chain.len()) {
        let exits = chain.row(node).iter().map(|edge| if edge.target == node { 0.0 } else { edge.probability });
        let Some(next) = stream.choose(exits).map(|place| chain.row(node)[place].target) else { break };
        let now = heights[next as usize].cmp(&heights[node as usize]);
        if *way.get_or_insert(now) != now {
            break;
        }
        path.push(next);
        node = next;
    }
    path
}
