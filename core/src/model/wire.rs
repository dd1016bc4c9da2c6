//! The serialised forms that are not derived.
//!
//! Traces, chains and the arguments of the traits cross to plugin libraries as MessagePack with named fields. Their
//! field names, private ones too, are therefore part of the plugin interface: a change needs a new ABI version.

use std::borrow::Cow;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::graph::{Edge, Node};
use crate::model::{Edit, Observations, Origin};
use crate::trace::{ObjectId, Trace};

impl From<(Node, f64, f64)> for Edge {
    fn from((target, probability, mean_wait): (Node, f64, f64)) -> Self {
        Self { target, probability, mean_wait }
    }
}

impl From<Edge> for (Node, f64, f64) {
    fn from(edge: Edge) -> Self {
        (edge.target, edge.probability, edge.mean_wait)
    }
}

impl From<(usize, i64, i64)> for Edit {
    fn from((field, from, to): (usize, i64, i64)) -> Self {
        Self { field, from, to }
    }
}

impl From<Edit> for (usize, i64, i64) {
    fn from(edit: Edit) -> Self {
        (edit.field, edit.from, edit.to)
    }
}

/// The paths follow from the traces, so only each scope's workloads are written.
#[derive(Serialize, Deserialize)]
struct ObservationsRecord<'a> {
    traces: Cow<'a, [Trace]>,
    scopes: Vec<Vec<ObjectId>>,
    origin: Origin,
    prior: Cow<'a, Option<Box<Observations>>>,
    followers: Vec<ObjectId>,
}

impl Serialize for Observations {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let scopes = self.scopes.iter().map(|scope| scope.members.iter().map(|member| member.object).collect());
        let (traces, prior) = (Cow::Borrowed(&self.traces[..]), Cow::Borrowed(&self.prior));
        ObservationsRecord {
            traces,
            scopes: scopes.collect(),
            origin: self.origin,
            prior,
            followers: self.followers.clone(),
        }
        .serialize(out)
    }
}

impl<'de> Deserialize<'de> for Observations {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let ObservationsRecord { traces, scopes, origin, prior, followers } = ObservationsRecord::deserialize(input)?;
        let observed = Self::in_groups(traces.into_owned(), &scopes).map_err(D::Error::custom)?;
        Ok(Self { origin, prior: prior.into_owned(), followers, ..observed })
    }
}
