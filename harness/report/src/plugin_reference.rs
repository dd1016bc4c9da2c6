//! The manual's page on every plugin.

use skx_core::{PluginInfo, PluginKind};

/// Markdown. A plugin's own description is taken to be Markdown too, as its doc comment was.
pub fn plugin_reference(plugins: &[&PluginInfo]) -> String {
    let mut parts = vec![
        "<!-- Written by skx plugin list --markdown. -->\n# Plugin reference".to_owned(),
        "These are all plugins, with their options. `skx plugin show NAME` also gives a plugin's method and its source."
            .to_owned(),
    ];
    for of_kind in plugins.chunk_by(|a, b| a.kind == b.kind) {
        parts.push(format!("## {}", of_kind[0].kind.key()));
        for plugin in of_kind {
            parts.push(format!("### `{}`", plugin.name));
            parts.push(plugin.summary.to_string());
            // A published score is cited with its definition.
            parts.extend(plugin.details.iter().filter(|_| plugin.kind == PluginKind::Metric).cloned());
            let options = plugin
                .options
                .iter()
                .map(|option| format!("- `{} = {}`: {}", option.name, option.default, option.description));
            parts.extend(options.reduce(|list, line| list + "\n" + &line));
        }
    }
    parts.join("\n\n") + "\n"
}
