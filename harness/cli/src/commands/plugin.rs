use clap::Subcommand;
use skx_core::{Error, PluginInfo, Result, plugins, unknown_name};
use skx_report::Table;

use crate::Status;
use crate::terminal::Terminal;

const LINE_WIDTH: usize = 100;

/// List and describe the plugins
#[derive(Subcommand)]
pub enum Plugin {
    /// List every plugin
    #[command(after_help = "Example:\n  skx plugin list")]
    List,
    /// Show a plugin's method and options
    #[command(after_help = "Example:\n  skx plugin show nested-dissection")]
    Show {
        /// Its name, with or without its kind before it
        #[arg(required = true, num_args = 1..=2, value_name = "NAME")]
        words: Vec<String>,
    },
}

impl Plugin {
    pub fn run(self, terminal: &Terminal) -> Result<Status> {
        match self {
            Self::List => terminal.show(&plugins(), || {
                let mut table = Table::new("", ["kind", "name", "summary"]);
                table.rows.extend(
                    plugins()
                        .iter()
                        .map(|plugin| vec![plugin.kind.key().into(), plugin.name.clone(), plugin.summary.clone()]),
                );
                table.to_terminal()
            })?,
            Self::Show { words } => {
                let wanted = words.join(" ");
                let is_wanted = |plugin: &&PluginInfo| {
                    wanted == plugin.name || wanted == format!("{} {}", plugin.kind.key(), plugin.name)
                };
                let unknown =
                    || Error::Input(unknown_name("plugin", &wanted, plugins().iter().map(|plugin| &plugin.name)));
                let plugin = plugins().iter().find(is_wanted).ok_or_else(unknown)?;
                terminal.show(plugin, || describe(plugin))?;
            }
        }
        Ok(Status::Done)
    }
}

fn describe(plugin: &PluginInfo) -> String {
    let mut parts = vec![format!("{} = {{ type = \"{}\" }}\n", plugin.kind.key(), plugin.name)];
    parts.extend([&plugin.summary].into_iter().chain(&plugin.details).map(|paragraph| wrapped(paragraph, "")));
    parts.extend(
        plugin.options.iter().map(|option| {
            format!("  {} = {}\n{}", option.name, option.default, wrapped(&option.description, "      "))
        }),
    );
    parts.join("\n")
}

fn wrapped(paragraph: &str, indent: &str) -> String {
    textwrap::fill(paragraph, textwrap::Options::new(LINE_WIDTH).initial_indent(indent).subsequent_indent(indent))
        + "\n"
}
