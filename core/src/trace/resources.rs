//! The numbers that skx models: replicas, and each container's CPU, memory and GPU.

use std::ops::{Index, IndexMut};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::quantity::{Quantity, spell_bytes, spell_millis};

/// Stands for a request that is not set, and for the manifest of a workload that does not exist.
pub const ABSENT: i64 = -1;

/// Something that a container requests.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Resource {
    /// In thousandths of a core.
    Cpu,
    /// In bytes.
    Memory,
    /// In thousandths of a GPU.
    Gpu,
}

impl Resource {
    /// All three.
    pub const ALL: [Self; 3] = [Self::Cpu, Self::Memory, Self::Gpu];
    /// One GPU, in the unit of [`Resource::Gpu`].
    pub const WHOLE_GPU: i64 = 1000;

    /// Reads a Kubernetes quantity into this resource's unit.
    pub fn parse(self, text: &str) -> Result<i64, String> {
        let quantity = text.parse::<Quantity>().map_err(|error| error.to_string())?;
        match self {
            Self::Memory => Ok(quantity.units()),
            Self::Cpu | Self::Gpu => quantity.millis().ok_or_else(|| format!("`{text}` is too large")),
        }
    }

    /// The same for a JSON string or number.
    pub fn parse_value(self, value: &serde_json::Value) -> Result<i64, String> {
        value.as_str().map_or_else(|| self.parse(&value.to_string()), |text| self.parse(text))
    }

    /// Spells an amount as a Kubernetes quantity.
    pub fn spell(self, amount: i64) -> String {
        if self == Self::Memory { spell_bytes(amount) } else { spell_millis(amount) }
    }
}

/// Something about a workload that goes up and down.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Measure {
    /// The number of pods.
    Replicas,
    /// A pod's CPU request.
    Cpu,
    /// A pod's memory request.
    Memory,
    /// A pod's GPU request.
    Gpu,
}

impl Measure {
    /// All four.
    pub const ALL: [Self; 4] = [Self::Replicas, Self::Cpu, Self::Memory, Self::Gpu];

    /// The name in files and tables.
    pub fn name(self) -> &'static str {
        ["replicas", "cpu", "memory", "gpu"][self as usize]
    }

    /// The name of one of its scores: `shape` for replicas, and `cpu.shape` and so on for requests.
    pub fn score_name(self, score: &str) -> String {
        if self == Self::Replicas { score.to_owned() } else { format!("{}.{score}", self.name()) }
    }

    /// What a total of it is called in a sentence.
    pub fn total_name(self) -> &'static str {
        ["replicas", "requested CPU", "requested memory", "requested GPUs"][self as usize]
    }

    /// The unit in which people read such a total, and how much of it that is.
    pub fn unit(self) -> (&'static str, f64) {
        [("replicas", 1.0), ("cores", 1e3), ("Gi", (1 << 30) as f64), ("GPUs", 1e3)][self as usize]
    }

    /// The resource, unless this is the number of replicas.
    pub fn resource(self) -> Option<Resource> {
        Resource::ALL.into_iter().find(|resource| Self::from(*resource) == self)
    }
}

impl From<Resource> for Measure {
    fn from(resource: Resource) -> Self {
        Self::ALL[resource as usize + 1]
    }
}

/// One container's requests, indexed by [`Resource`]. One that is not set is [`ABSENT`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Requests(pub [i64; 3]);

impl Requests {
    /// No request at all.
    pub const NONE: Self = Self([ABSENT; 3]);
}

impl Index<Resource> for Requests {
    type Output = i64;

    fn index(&self, resource: Resource) -> &i64 {
        &self.0[resource as usize]
    }
}

impl IndexMut<Resource> for Requests {
    fn index_mut(&mut self, resource: Resource) -> &mut i64 {
        &mut self.0[resource as usize]
    }
}
