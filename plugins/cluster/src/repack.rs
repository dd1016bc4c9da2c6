//! Plans migrations that free whole nodes.

use skx_core::{Amounts, ClusterNode, NodeSpec, Resource, Slot};

use crate::outcome::Outcome;
use crate::workload::{Millis, Workload};

/// One pod moves.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Migration {
    /// An index into [`Workload::pods`].
    pub pod: usize,
    /// Where it was.
    pub from: Slot,
    /// Where it goes.
    pub to: Slot,
}

/// A plan for the pods that were bound at one time. No pod moves twice, and the moves can be made in any order.
#[derive(Debug, Clone)]
pub struct Repacking {
    /// When.
    pub time: Millis,
    /// The pods of each node.
    pub before: Vec<Vec<usize>>,
    /// The same, after the moves.
    pub after: Vec<Vec<usize>>,
    /// The moves.
    pub moves: Vec<Migration>,
}

impl Repacking {
    /// Empties the least loaded nodes first, each only if all its pods fit other nodes that are in use.
    ///
    /// With no `time` it takes the end of the replay, or, if no pod is left then, the time with most nodes in use.
    pub fn plan(workload: &Workload, nodes: &[NodeSpec], outcome: &Outcome, time: Option<Millis>) -> Self {
        let busiest = || outcome.timeline.iter().max_by_key(|moment| moment.busy_nodes).map_or(0, |moment| moment.time);
        let time =
            time.unwrap_or_else(|| if outcome.bound_at(outcome.end).is_empty() { busiest() } else { outcome.end });
        let size = |pod: usize| workload.pods[pod].size;
        let mut bound = outcome.bound_at(time);
        // Shares keep their GPUs, and the whole GPUs are among the rest.
        bound.sort_by_key(|(_, slot)| slot.gpu.is_none());
        let (mut states, mut tenants): (Vec<_>, Vec<Vec<_>>) =
            nodes.iter().map(|spec| (workload.idle_node(spec), Vec::new())).unzip();
        for (pod, slot) in bound {
            states[slot.node].bind(size(pod), slot.gpu);
            tenants[slot.node].push((pod, slot));
        }
        let before: Vec<Vec<usize>> = tenants.iter().map(|own| own.iter().map(|(pod, _)| *pod).collect()).collect();
        let load = |node: &ClusterNode| largest_share(node.capacity() - node.free(), node.capacity());
        let mut open: Vec<usize> = (0..nodes.len()).filter(|&node| !before[node].is_empty()).collect();
        let mut sources = open.clone();
        sources.sort_by(|&a, &b| load(&states[a]).total_cmp(&load(&states[b])));
        let (mut after, mut moves) = (before.clone(), Vec::new());
        for source in sources {
            if after[source].len() > before[source].len() {
                continue;
            }
            let bulk = |pod: usize| largest_share(size(pod), nodes[source].capacity);
            tenants[source].sort_by(|a, b| bulk(b.0).total_cmp(&bulk(a.0)));
            let mut own = Vec::new();
            for &(pod, from) in &tenants[source] {
                let targets = open.iter().copied().filter(|&node| node != source);
                let Some(to) = tightest(size(pod), &states, targets) else { break };
                states[to.node].bind(size(pod), to.gpu);
                own.push(Migration { pod, from, to });
            }
            if own.len() < tenants[source].len() {
                own.iter().for_each(|tried| states[tried.to.node].release(size(tried.pod), tried.to.gpu));
                continue;
            }
            open.retain(|&node| node != source);
            after[source].clear();
            own.iter().for_each(|made| after[made.to.node].push(made.pod));
            moves.extend(own);
        }
        Self { time, before, after, moves }
    }

    /// The nodes in use before the moves, and after them.
    pub fn nodes_in_use(&self) -> [usize; 2] {
        [&self.before, &self.after].map(|layout| layout.iter().filter(|pods| !pods.is_empty()).count())
    }
}

fn largest_share(part: Amounts, whole: Amounts) -> f64 {
    Resource::ALL.into_iter().map(|resource| part[resource] as f64 / whole[resource].max(1) as f64).fold(0.0, f64::max)
}

/// The slot that leaves its node fullest.
fn tightest(pod: Amounts, states: &[ClusterNode], targets: impl Iterator<Item = usize>) -> Option<Slot> {
    let left = |slot: &Slot| {
        let node = &states[slot.node];
        (largest_share(node.free() - pod, node.capacity()), slot.gpu.map(|gpu| node.free_gpus()[gpu]))
    };
    let slots = targets.flat_map(|node| states[node].places_for(pod).map(move |gpu| Slot { node, gpu }));
    slots
        .map(|slot| (left(&slot), slot))
        .min_by(|(a, _), (b, _)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)))
        .map(|(_, slot)| slot)
}
