//! Brings the keys of stored configurations and experiments to where they are now.

use serde_json::{Value, json};

/// What each part of the old `stats.load` also turned on in the statistics themselves.
const STATS_KEYS: [(&str, &str); 3] = [("runs", "whole_runs"), ("uncertainty", "eras"), ("budget", "budget")];

/// Release af04d19 had the load model as the option `load` of the statistics `context`: a list of its parts.
pub fn migrate(settings: &mut Value) {
    if settings["stats"]["type"] != "context" {
        return;
    }
    let Some(parts) = settings["stats"]["load"].as_array().cloned() else { return };
    settings["stats"].as_object_mut().map(|stats| stats.remove("load"));
    for (part, key) in STATS_KEYS {
        settings["stats"][key] = parts.iter().any(|own| own == part).into();
    }
    let of_load: Vec<&Value> = parts.iter().filter(|part| *part != "budget").collect();
    settings["load"] = if parts.is_empty() { json!("none") } else { json!({ "type": "shared", "parts": of_load }) };
}
