//! The pods of a replay.

mod from_trace;
mod from_usage;
mod jobs;
mod pod_size;
mod schedule;

use skx_core::{Amounts, ClusterNode, NodeSpec};

pub use self::from_usage::UsageShape;

/// Thousandths of a second, from the start of a replay.
pub type Millis = i64;

/// Pods, and the time that they are watched for.
#[derive(Debug, Clone, Default)]
pub struct Workload {
    /// In the order of their arrival.
    pub pods: Vec<Pod>,
    /// One for each DaemonSet. It is on every node that it fits, from start to end, and is not among the pods.
    pub daemons: Vec<Pod>,
    /// The names that [`Pod::owner`] points into.
    pub owners: Vec<String>,
    /// A replay lasts at least this long, and goes on until every pod with a run time has finished.
    pub duration: Millis,
    /// What was left out or assumed.
    pub notes: Vec<String>,
}

impl Workload {
    /// The most pods in one replay.
    pub const MAX_PODS: usize = 5_000_000;

    /// Puts `pods` in order. Those that arrive together keep theirs.
    pub fn new(mut pods: Vec<Pod>, owners: Vec<String>, duration: Millis) -> Self {
        pods.sort_by_key(|pod| pod.arrival);
        Self { pods, daemons: Vec::new(), owners, duration, notes: Vec::new() }
    }

    /// A node with the daemons on it, and nothing else.
    pub(crate) fn idle_node(&self, spec: &NodeSpec) -> ClusterNode {
        let mut node = ClusterNode::new(spec);
        for daemon in &self.daemons {
            let place = node.places_for(daemon.size).next();
            if let Some(gpu) = place {
                node.bind_assuming(daemon.size, daemon.assumed(daemon.size), gpu);
            }
        }
        node
    }
}

/// One pod.
#[derive(Debug, Clone, PartialEq)]
pub struct Pod {
    /// An index into [`Workload::owners`].
    pub owner: usize,
    /// What it requests.
    pub size: Amounts,
    /// When it is created.
    pub arrival: Millis,
    /// If it finishes by itself, how long it runs for, however long it has waited.
    pub run_time: Option<Millis>,
    /// When it is deleted, running or not.
    pub deletion: Option<Millis>,
    /// What it uses from each point of its run time on. If there is none, it holds its request.
    pub usage: Vec<(Millis, Amounts)>,
    /// What kube-scheduler adds to its size when it scores nodes, if that is not as for one container.
    pub(crate) assumed: Option<Amounts>,
}

impl Pod {
    /// A pod that stays.
    pub fn new(owner: usize, size: Amounts, arrival: Millis) -> Self {
        Self { owner, size, arrival, run_time: None, deletion: None, usage: Vec::new(), assumed: None }
    }

    pub(crate) fn assumed(&self, held: Amounts) -> Amounts {
        self.assumed.unwrap_or_else(|| held.assumed_for_one_container())
    }
}
