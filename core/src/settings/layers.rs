//! The rule by which later settings change earlier ones. Files, variants, `--set` and phases all follow it.

use serde_json::{Map, Value};

const STAGES: [&str; 10] =
    ["load", "autoscaler", "arrivals", "stats", "actions", "ordering", "contract", "walker", "resampler", "placement"];
/// The keys of `contract` that say where to stop, whichever contractor there is.
const STOPS: [&str; 2] = ["fraction", "keep"];

/// One value in a tree of settings.
#[derive(Debug, Clone, PartialEq)]
pub struct Leaf {
    /// The keys that lead to it. There is at least one.
    pub path: Vec<String>,
    /// What it is set to.
    pub value: Value,
}

impl Leaf {
    /// The same leaf, but a stage that is given only a name has it as its `type`.
    #[must_use]
    pub fn spelt_out(mut self) -> Self {
        if matches!(&self.path[..], [stage] if STAGES.contains(&stage.as_str())) {
            self.path.push("type".to_owned());
        }
        self
    }

    /// Whether it is at `path`, inside it, or around it.
    pub fn overlaps(&self, path: &[String]) -> bool {
        self.path.starts_with(path) || path.starts_with(&self.path)
    }

    /// Whether it says which plugin a stage has.
    pub fn is_type(&self) -> bool {
        matches!(&self.path[..], [_, key] if key == "type")
    }

    /// Whether it is a key of one phase, as `phases.1.ordering` is. It leaves `phases` itself standing.
    pub fn is_in_phase(&self) -> bool {
        self.path.len() > 2 && self.path[0] == "phases"
    }

    fn is_stop(&self) -> bool {
        matches!(&self.path[..], [stage, key] if stage == "contract" && STOPS.contains(&key.as_str()))
    }

    /// Writes it into `tree`, and makes the tables on the way.
    pub fn insert_into(&self, tree: &mut Value) {
        let mut slot = tree;
        for key in &self.path {
            if !slot.is_object() {
                *slot = Map::new().into();
            }
            slot = &mut slot[key];
        }
        *slot = self.value.clone();
    }
}

impl AsRef<Self> for Leaf {
    fn as_ref(&self) -> &Self {
        self
    }
}

/// Lays `layer` over `settings`. A key replaces the same key, another `type` drops the old plugin's options, and
/// `fraction` and `keep` replace each other.
pub fn lay_over<S: AsRef<Leaf>>(settings: &mut Vec<S>, layer: Vec<S>) {
    for new in layer.iter().map(S::as_ref) {
        let changes_plugin = new.is_type() && !settings.iter().any(|old| old.as_ref() == new);
        settings.retain(|old| {
            let old = old.as_ref();
            let is_old_option = changes_plugin && old.path[0] == new.path[0] && !old.is_stop();
            let is_replaced = old.overlaps(&new.path) && !(new.is_in_phase() && old.path.len() == 1);
            !(is_replaced || is_old_option || (old.is_stop() && new.is_stop()))
        });
    }
    settings.extend(layer);
}
