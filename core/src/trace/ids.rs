//! The integers that stand for objects and manifests.

use serde::{Deserialize, Serialize};

/// An object's place in its [`Catalog`](crate::Catalog).
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ObjectId(pub u32);

impl ObjectId {
    /// The id as an index into a list with one entry an object.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A manifest's place in its [`Catalog`](crate::Catalog).
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ManifestId(pub u32);
