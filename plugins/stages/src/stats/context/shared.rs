//! What all workloads of one sample share.

use std::sync::Arc;

use skx_core::{Seed, WalkStart};

use super::budget::Ledger;
use super::eras::Eras;
use super::learned::Learned;
use crate::load::DrawnPath;

pub struct Shared {
    /// By load.
    pub paths: Vec<Arc<DrawnPath>>,
    pub eras: Option<Eras>,
    pub ledger: Option<Ledger>,
}

impl Shared {
    pub fn draw(learned: &Learned, start: &WalkStart, seed: Seed) -> Self {
        Self {
            paths: learned.loads.draw(start, seed),
            eras: learned.has_eras.then(|| Eras::new(seed, start.time, learned.scales.time.duration, learned.changes)),
            ledger: learned.budget.map(Ledger::new),
        }
    }
}
