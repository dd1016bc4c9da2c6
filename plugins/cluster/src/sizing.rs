//! The same workload on fewer nodes: the stress generator, and the search for the smallest cluster.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Amounts, NodeSpec, Result, Seed};

use crate::outcome::{Fate, Outcome, Waits};
use crate::replay::Replay;
use crate::workload::Workload;

/// How many nodes in a hundred to remove: from 0 to 99.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "i64")]
pub struct Percent(u8);

impl TryFrom<i64> for Percent {
    type Error = String;

    fn try_from(percent: i64) -> Result<Self, String> {
        if (0..100).contains(&percent) {
            Ok(Self(percent as u8))
        } else {
            Err(format!("{percent} is not from 0 to 99"))
        }
    }
}

impl FromStr for Percent {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = text.trim().trim_end_matches('%').parse::<i64>();
        number.map_err(|_| format!("`{text}` is not a whole percentage, such as 25"))?.try_into()
    }
}

impl fmt::Display for Percent {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}

/// The nodes that are left once `percent` of them, rounded down, are removed at random.
///
/// With one seed, a higher level removes those of a lower level and more.
pub fn remove_nodes(nodes: &[NodeSpec], percent: Percent, seed: Seed) -> Vec<NodeSpec> {
    let mut order: Vec<usize> = (0..nodes.len()).collect();
    seed.derive("removal", 0).stream().shuffle(&mut order);
    order.truncate(nodes.len() - nodes.len() * usize::from(percent.0) / 100);
    order.sort_unstable();
    order.into_iter().map(|node| nodes[node].clone()).collect()
}

fn kind_of(node: &NodeSpec) -> (Amounts, u32, Option<&str>, Option<u64>) {
    (node.capacity, node.max_pods, node.pool.as_deref(), node.price_micros)
}

/// `count` nodes of the kinds in `nodes`, in their proportions, and of every kind as soon as there are enough.
fn scaled(nodes: &[NodeSpec], count: usize) -> Vec<NodeSpec> {
    let mut kinds = BTreeMap::<_, Vec<usize>>::new();
    nodes.iter().enumerate().for_each(|(index, node)| kinds.entry(kind_of(node)).or_default().push(index));
    let spread = |own: &Vec<usize>| {
        (0..).zip(own).map(|(rank, &node)| (f64::from(rank) / own.len() as f64, node)).collect::<Vec<_>>()
    };
    let mut order: Vec<(f64, usize)> = kinds.values().flat_map(spread).collect();
    order.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    let mut chosen: Vec<usize> = order.iter().map(|(_, node)| *node).cycle().take(count).collect();
    chosen.sort_unstable();
    chosen.into_iter().map(|node| nodes[node].clone()).collect()
}

/// The smallest cluster for a workload.
#[derive(Debug, Clone)]
pub struct Sizing {
    /// A node of each pool, and how many of those it takes. Nodes that are in no pool are pooled by their size.
    pub pools: Vec<(NodeSpec, usize)>,
    /// The pods that it leaves out, because no node is large enough for them.
    pub left_out: usize,
}

impl Sizing {
    fn new(given: &[NodeSpec], count: usize, left_out: usize) -> Self {
        let (mut pools, mut places) = (Vec::new(), BTreeMap::new());
        for node in given {
            places.entry(kind_of(node)).or_insert_with(|| {
                pools.push((node.clone(), 0));
                pools.len() - 1
            });
        }
        scaled(given, count).iter().for_each(|node| pools[places[&kind_of(node)]].1 += 1);
        Self { pools, left_out }
    }

    /// In all pools together.
    pub fn nodes(&self) -> usize {
        self.pools.iter().map(|(_, count)| count).sum()
    }

    /// What they cost for an hour, if every pool has a price.
    pub fn price(&self) -> Option<f64> {
        let micros = self.pools.iter().map(|(node, count)| Some(node.price_micros? as f64 * *count as f64));
        Some(micros.sum::<Option<f64>>()? / 1e6)
    }
}

impl Replay<'_> {
    /// The number of nodes that [`Replay::size`] finds.
    pub fn fewest_nodes(&self, workload: &Workload, nodes: &[NodeSpec], limit: f64) -> Result<Option<usize>> {
        Ok(self.size(workload, nodes, limit)?.as_ref().map(Sizing::nodes))
    }

    /// The fewest nodes, of the kinds in `nodes` and in their proportions, on which every pod is placed and the p95 wait
    /// is at most `limit` seconds. `None` if the start-up delay alone is longer, no pod fits any node, or the
    /// most that a cluster may have do not do.
    ///
    /// Only the pods that fit none of `nodes` are left out. The search is a bisection: one node fewer fails, but packing
    /// is erratic, so a still smaller cluster may pass.
    pub fn size(&self, workload: &Workload, nodes: &[NodeSpec], limit: f64) -> Result<Option<Sizing>> {
        let whole = self.run(workload, nodes)?;
        let left_out = whole.count(Fate::FitsNoNode);
        if !whole.pods.is_empty() && left_out == whole.pods.len() {
            return Ok(None);
        }
        let is_enough = |outcome: &Outcome| {
            outcome.count(Fate::Placed) + left_out == outcome.pods.len() && Waits::of([outcome]).p95 <= limit
        };
        let passes = |count: usize| self.run(workload, &scaled(nodes, count)).map(|outcome| is_enough(&outcome));
        let (mut too_few, mut enough, mut latest) = (0, nodes.len(), whole);
        while !is_enough(&latest) {
            // If no pod lacked room, the waits are start-up delays, which more nodes do not shorten.
            if enough >= NodeSpec::MAX_NODES || latest.timeline.iter().all(|moment| moment.waiting == 0) {
                return Ok(None);
            }
            (too_few, enough) = (enough, (2 * enough).min(NodeSpec::MAX_NODES));
            latest = self.run(workload, &scaled(nodes, enough))?;
        }
        while enough - too_few > 1 {
            let middle = too_few.midpoint(enough);
            *(if passes(middle)? { &mut enough } else { &mut too_few }) = middle;
        }
        Ok(Some(Sizing::new(nodes, enough, left_out)))
    }
}
