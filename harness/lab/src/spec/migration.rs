//! Brings the keys of stored configurations and experiments to where they are now.

use serde_json::{Value, json};

use super::setting::Setting;

/// What each part of the old `stats.load` also turned on in the statistics themselves.
const STATS_KEYS: [(&str, &str); 2] = [("runs", "whole_runs"), ("uncertainty", "eras")];
/// The parts that are now options of the load model, and of its forecaster `analogues`.
const OF_LOAD: [&str; 3] = ["cycles", "runs", "uncertainty"];
const OF_ANALOGUES: [&str; 3] = ["trend", "bursts", "uncertainty"];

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
    let Some(parts) = old.value.as_array() else {
        // It stays, to be refused where it was written.
        return set("stats.load", old.value.clone());
    };
    let has = |part: &str| parts.iter().any(|own| own == part);
    STATS_KEYS.iter().for_each(|(part, key)| set(&format!("stats.{key}"), has(part).into()));
    if names_load {
        return;
    } else if parts.is_empty() {
        return set("load.type", "none".into());
    }
    set("load.type", "shared".into());
    // A budget is now always kept. A part that never was one becomes an option that there is not, and is refused.
    let listed = parts.iter().map(|part| part.as_str().map_or_else(|| part.to_string(), str::to_owned));
    let others =
        listed.filter(|part| part != "budget" && !OF_ANALOGUES.contains(&&**part) && !OF_LOAD.contains(&&**part));
    others.chain(OF_LOAD.map(str::to_owned)).for_each(|part| set(&format!("load.{part}"), has(&part).into()));
    if !OF_ANALOGUES.into_iter().all(has) {
        let mut analogues = json!({ "type": "analogues" });
        OF_ANALOGUES.into_iter().for_each(|part| analogues[part] = has(part).into());
        set("load.forecasters", json!([analogues]));
    }
}
