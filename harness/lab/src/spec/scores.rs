//! The `metrics` and `columns` of an experiment.

use serde_json::{Value, json};
use skx_core::{
    Comparison, Metric, PluginInfo, PluginKind, Result, SettingsReader, build_plugin, catching, fixtures, plugins,
    score_all, unknown_name,
};

use super::command::Home;
use super::dataset::{dataset_entries, names_study};
use super::document::check_distinct;
use super::scorer::{STAGE_PREFIX, Scorer};

/// The metrics, and the columns that are picked from their scores.
pub(crate) fn read_scores(reader: &mut SettingsReader, file: &Value, home: Home<'_>) -> (Vec<Scorer>, Vec<String>) {
    let known = || plugins().into_iter().filter(|plugin| plugin.kind == PluginKind::Metric);
    let has_nodes = dataset_entries(file).any(|entry| !entry["nodes"].is_null());
    let usable = |plugin: &PluginInfo| {
        let metric = build_plugin::<dyn Metric>(&plugin.name.as_str().into()).ok()?;
        (has_nodes || !metric.needs_nodes()).then_some(metric)
    };
    let every_metric = |reader: &mut SettingsReader| {
        let mut all = catching(|| Ok(Vec::from_iter(known().filter_map(usable)))).unwrap_or_else(|error| {
            reader.refuse(&["metrics"], error);
            Vec::new()
        });
        // The answer goes by the first score.
        all.sort_by_key(|metric| metric.typetag_name() != "shape");
        all.into_iter().map(Scorer::Plugin).collect()
    };
    let metrics: Vec<Scorer> =
        reader.list("metrics", |_, metric| Scorer::read(&metric, home)).unwrap_or_else(|| every_metric(reader));
    let columns: Vec<String> = reader.value("columns").unwrap_or_default();
    if !columns.is_empty() {
        check_distinct(reader, "columns", columns.iter().cloned());
    }
    if file["metrics"].as_array().is_some_and(|written| written.len() > metrics.len()) {
        return (metrics, columns);
    }
    check_distinct(reader, "metrics", metrics.iter().map(|metric| json!(metric).to_string()));
    // A library's code may crash, so it runs only in trials. Its columns, and those of a data set with its own scores, are checked after them.
    let is_built_in = |name: &str| known().any(|plugin| plugin.name == name && plugin.library.is_none());
    let has_own_scores = |entry: &Value| names_study(entry) || !entry["metrics"].is_null();
    if !dataset_entries(file).any(has_own_scores)
        && metrics.iter().all(|metric| metric.plugin_name().is_some_and(is_built_in))
    {
        match score_names(&metrics) {
            Err(error) => reader.refuse(&["metrics"], error),
            Ok(names) => {
                let unknown = columns
                    .iter()
                    .enumerate()
                    .filter(|(_, column)| !names.contains(column) && !column.starts_with(STAGE_PREFIX));
                for (index, column) in unknown {
                    reader.refuse(&["columns", &index.to_string()], unknown_name("score", column, &names));
                }
            }
        }
    }
    (metrics, columns)
}

/// A metric gives the same names for any comparison.
fn score_names(metrics: &[Scorer]) -> Result<Vec<String>> {
    let metrics: Vec<Box<dyn Metric>> = metrics.iter().filter_map(|metric| build_plugin(&json!(metric)).ok()).collect();
    let still = fixtures::replica_trace(&[("still", &[(0, 1)])], 1)?;
    let scores = score_all(&metrics, &Comparison::new(&still, std::slice::from_ref(&still)))?;
    Ok(scores.into_iter().map(|score| score.name).collect())
}
