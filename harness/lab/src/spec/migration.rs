//! Brings the keys of stored configurations and experiments to where they are now.

use serde_json::Value;

use super::setting::Setting;

/// What each part of the old `stats.load` also turned on in the statistics themselves.
const STATS_KEYS: [(&str, &str); 3] = [("runs", "whole_runs"), ("uncertainty", "eras"), ("budget", "budget")];

/// Release af04d19 had the load model as the option `load` of the statistics `context`: a list of its parts.
///
/// Each layer is migrated by itself, so that a later one still wins. Within a layer, `load` wins.
pub fn migrate(layer: &mut Vec<Setting>, earlier: &[Setting]) {
    let stats = earlier.iter().chain(&*layer).rfind(|setting| setting.path == ["stats", "type"]);
    if stats.is_some_and(|stats| stats.value != "context") {
        return;
    }
    let Some(old) = layer.extract_if(.., |setting| setting.path == ["stats", "load"]).last() else { return };
    let names_load = layer.iter().any(|setting| setting.path[0] == "load");
    let mut set = |key: &str, value: Value| layer.push(Setting::new(key, value, old.place.clone()));
    // Anything but a list goes on as it is, to be refused where it was written.
    let mut parts = old.value.clone();
    if let Some(listed) = parts.as_array_mut() {
        for (part, key) in STATS_KEYS {
            set(&format!("stats.{key}"), listed.iter().any(|own| own == part).into());
        }
        listed.retain(|part| part != "budget");
    }
    match old.value.as_array() {
        _ if names_load => {}
        Some(listed) if listed.is_empty() => set("load.type", "none".into()),
        _ => {
            set("load.type", "shared".into());
            set("load.parts", parts);
        }
    }
}
