//! Settings that reach into one phase, such as `phases.1.ordering`.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use skx_core::layers::{Leaf, lay_over};

use super::diagnostic::Diagnostic;
use super::setting::{Setting, leaves};

/// Longer than any list that a configuration accepts.
const MAX_LISTED: u64 = 10_000;

/// Lays each of `settings` over the phase that it names in `tree`. A count of phases becomes a list.
pub(crate) fn set_in_phases<'a>(
    tree: &mut Value,
    settings: impl Iterator<Item = &'a Setting>,
) -> Result<(), Diagnostic> {
    let mut phases = match &tree["phases"] {
        Value::Array(list) => list.clone(),
        Value::Null => vec![json!({})],
        count => match count.as_u64().filter(|count| (1..MAX_LISTED).contains(count)) {
            Some(count) => vec![json!({}); count as usize],
            // The reader of the configuration says what is wrong with it.
            None => return Ok(()),
        },
    };
    let mut layers: BTreeMap<usize, Vec<Leaf>> = BTreeMap::new();
    for setting in settings {
        let Some(phase) = setting.path[1].parse().ok().filter(|phase| *phase < phases.len()) else {
            let (phase, count) = (&setting.path[1], phases.len());
            let cause = format!("there is no phase `{phase}`: `phases` has {count}, and they count from 0");
            return Err(Diagnostic::new(&setting.place, cause));
        };
        let leaf = Leaf { path: setting.path[2..].to_vec(), value: setting.value.clone() };
        layers.entry(phase).or_default().push(leaf.spelt_out());
    }
    for (phase, layer) in layers {
        let written = leaves(&phases[phase]).into_iter().filter(|(path, _)| !path.is_empty());
        let mut own: Vec<Leaf> = written.map(|(path, value)| Leaf { path, value }.spelt_out()).collect();
        lay_over(&mut own, layer);
        phases[phase] = json!({});
        own.iter().for_each(|leaf| leaf.insert_into(&mut phases[phase]));
        tree["phases"] = phases.clone().into();
    }
    Ok(())
}
