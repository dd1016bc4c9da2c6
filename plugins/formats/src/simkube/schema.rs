//! The parts of a trace file, as SimKube defines them.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use skx_core::{Gauge, Hole};

use crate::objects::{OneValue, object_list};

#[derive(Deserialize)]
pub struct Event {
    pub ts: i64,
    #[serde(deserialize_with = "object_list")]
    pub applied_objs: Vec<Value>,
    #[serde(deserialize_with = "object_list")]
    pub deleted_objs: Vec<Value>,
    /// skx's own keys, which SimKube passes over. The last event has them, since a sample's demand is known only then.
    #[serde(default)]
    pub skx_gauges: Vec<NamedGauge>,
    #[serde(default)]
    pub skx_holes: Vec<Hole>,
}

/// That of the workload with this kind, namespace and name.
#[derive(Serialize, Deserialize)]
pub struct NamedGauge<G = Gauge> {
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub gauge: G,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TracerConfig {
    pub tracked_objects: BTreeMap<String, Option<KindSettings>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct KindSettings {
    pod_spec_template_path: Option<String>,
    pod_spec_template_paths: Option<Vec<String>>,
    #[serde(flatten)]
    others: BTreeMap<String, IgnoredAny>,
}

impl KindSettings {
    pub fn paths(&self) -> Vec<String> {
        let plural = self.pod_spec_template_paths.clone().filter(|paths| !paths.is_empty());
        plural.unwrap_or_else(|| self.pod_spec_template_path.iter().cloned().collect())
    }

    pub fn unknown_keys(&self) -> impl Iterator<Item = &String> {
        self.others.keys().filter(|key| !["trackLifecycle", "skipOwned"].contains(&key.as_str()))
    }
}

pub enum Owner {
    WithKind(String, String),
    /// Layout v1 leaves the kind out.
    Bare(String),
}

pub enum PodHash {
    Number(u64),
    /// JSON keys are strings.
    Text(String),
}

impl<'de> Deserialize<'de> for Owner {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let value = OneValue.deserialize(input)?;
        let owner = String::deserialize(&value)
            .map(Self::Bare)
            .or(Deserialize::deserialize(&value).map(|(kind, name)| Self::WithKind(kind, name)));
        owner.map_err(|_| D::Error::custom("expected a pod owner: [kind, \"namespace/name\"] or \"namespace/name\""))
    }
}

impl<'de> Deserialize<'de> for PodHash {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let value = OneValue.deserialize(input)?;
        let hash = value.as_u64().map(Self::Number).or(value.as_str().map(|text| Self::Text(text.to_owned())));
        hash.ok_or_else(|| D::Error::custom("expected a hash of a pod's spec"))
    }
}

#[derive(Serialize, Deserialize)]
pub enum PodLife {
    Empty,
    Running(i64),
    Finished(i64, i64),
}

pub type PodLifecycles = Pairs<Owner, Pairs<PodHash, Vec<PodLife>>>;

/// A map as the list of its entries, whatever its keys are.
pub struct Pairs<K, V>(pub Vec<(K, V)>);

impl<'de, K: Deserialize<'de>, V: Deserialize<'de>> Deserialize<'de> for Pairs<K, V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Entries<K, V>(PhantomData<(K, V)>);

        impl<'de, K: Deserialize<'de>, V: Deserialize<'de>> Visitor<'de> for Entries<K, V> {
            type Value = Pairs<K, V>;

            fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.write_str("a map")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Pairs)
            }
        }

        deserializer.deserialize_map(Entries(PhantomData))
    }
}
