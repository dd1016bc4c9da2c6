//! What a trace is made of: changes to objects, and the lifecycles of their pods.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::ids::{ManifestId, ObjectId};
use super::resources::{Measure, Requests};

/// The requests of each container of a pod.
pub type ContainerRequests = SmallVec<[Requests; 1]>;

/// What an object is at one moment.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Spec {
    /// Everything but the fields below.
    pub manifest: ManifestId,
    /// 1 for objects that are not workloads.
    pub replicas: u32,
    /// Empty for objects without a built-in pod template.
    pub requests: ContainerRequests,
}

impl Spec {
    /// The replicas, or one pod's request summed over its containers.
    #[inline]
    pub fn measure(&self, measure: Measure) -> i64 {
        match measure.resource() {
            None => self.replicas.into(),
            Some(resource) => self.requests.iter().fold(0, |sum, own| sum.saturating_add(own[resource].max(0))),
        }
    }
}

/// An object is applied or deleted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    /// Unix seconds.
    pub time: i64,
    /// The object.
    pub object: ObjectId,
    /// What it becomes, or `None` if it is deleted.
    pub to: Option<Spec>,
}

/// When one pod ran.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lifecycle {
    /// Unix seconds.
    pub start: i64,
    /// `None` if it still ran when the trace ended.
    pub end: Option<i64>,
}

/// Pods by owner and by SimKube's hash of their spec, in launch order.
pub type Lifecycles = BTreeMap<ObjectId, BTreeMap<u64, Vec<Lifecycle>>>;
