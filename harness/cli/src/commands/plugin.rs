use std::path::{Path, PathBuf};

use clap::{Subcommand, ValueEnum};
use serde_json::json;
use skx_core::{Error, PluginInfo, PluginKind, Result, Seconds, plugins, unknown_name};
use skx_lab::check_in_isolation;
use skx_report::{Table, plugin_reference};
use skx_sdk::{LIBRARY_KINDS, Library};

use crate::output::write_new_files;
use crate::status::Status;
use crate::terminal::Terminal;

const LINE_WIDTH: usize = 100;

/// List, describe, start, upgrade and check plugins
#[derive(Subcommand)]
pub enum Plugin {
    /// List every plugin
    #[command(after_help = "Example:\n  skx plugin list")]
    List {
        /// Print them with their options, as Markdown
        #[arg(long)]
        markdown: bool,
    },
    /// Show a plugin's method and options
    #[command(after_help = "Example:\n  skx plugin show nested-dissection")]
    Show {
        /// Its name, with or without its kind before it
        #[arg(required = true, num_args = 1..=2, value_name = "NAME")]
        words: Vec<String>,
    },
    /// Write a new plugin, in Rust or in Python, and an experiment that runs it
    #[command(
        after_help = "Example:\n  skx plugin new ordering my-order --out my-order\n  skx plugin new generator my-model --language python"
    )]
    New {
        /// In Rust: load, forecaster, autoscaler, arrivals, stats, actions, ordering, contract, walker, metric, placement or resampler. In Python: generator or metric
        #[arg(value_parser = known_kind)]
        kind: String,
        /// Lower-case words joined by `-`
        name: String,
        /// Rust makes a library, and Python a command [default: python for a generator, and otherwise rust]
        #[arg(long, value_enum)]
        language: Option<Language>,
        /// Its folder [default: NAME]
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
    /// Renew a plugin crate's copy of the interface, so that this skx loads what it builds
    #[command(after_help = "Example:\n  skx plugin upgrade my-order")]
    Upgrade {
        /// The crate's folder. Only its sdk/ is replaced
        #[arg(value_name = "DIR", default_value = ".")]
        folder: PathBuf,
    },
    /// Hold each plugin of a library to the laws of its trait
    #[command(after_help = "Example:\n  skx plugin check target/release/libmy_order.so")]
    Check {
        /// The built library
        library: PathBuf,
        /// How long the suite may take for one plugin
        #[arg(long, value_name = "TIME", default_value = "30s")]
        time_limit: Seconds,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Language {
    Rust,
    Python,
}

impl Plugin {
    pub fn run(self, terminal: &Terminal) -> Result<Status> {
        match self {
            Self::List { markdown: true } => terminal.show(&plugins(), || plugin_reference(&plugins()))?,
            Self::List { .. } => terminal.show(&plugins(), || {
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
                let plugin = plugins().into_iter().find(is_wanted).ok_or_else(unknown)?;
                terminal.show(plugin, || describe(plugin))?;
            }
            Self::New { kind, name, language, out } => {
                let folder = out.unwrap_or_else(|| name.clone().into());
                match (LIBRARY_KINDS.iter().find(|known| known.key() == kind), language) {
                    (Some(kind), None | Some(Language::Rust)) => start_crate(*kind, &name, &folder, terminal)?,
                    (None, Some(Language::Rust)) => {
                        return Err(Error::Input("in Rust, a whole generator is a `resampler`".into()));
                    }
                    _ => start_script(&kind, &name, &folder, terminal)?,
                }
            }
            Self::Upgrade { folder } => upgrade(&folder, terminal)?,
            Self::Check { library, time_limit } => return check(&library, time_limit, terminal),
        }
        Ok(Status::Done)
    }
}

fn known_kind(name: &str) -> Result<String, String> {
    let keys = || LIBRARY_KINDS.iter().map(|kind| kind.key()).chain(["generator"]);
    keys().find(|key| *key == name).map(str::to_owned).ok_or_else(|| unknown_name("kind", name, keys()))
}

fn start_script(kind: &str, name: &str, folder: &Path, terminal: &Terminal) -> Result<()> {
    let files = skx_sdk::new_python_script(kind, name)?;
    let paths = write_new_files(folder, &files)?;
    terminal.show(&json!({ "files": paths }), || {
        let (script, folder) = (files[0].0.display(), folder.display());
        format!("Wrote {script} and an experiment to {folder}. In that folder:\n\n  skx run experiment.toml\n")
    })
}

fn start_crate(kind: PluginKind, name: &str, folder: &Path, terminal: &Terminal) -> Result<()> {
    let paths = write_new_files(folder, &skx_sdk::new_crate(kind, name)?)?;
    terminal.show(&json!({ "files": paths }), || {
        format!(
            "Wrote the crate to {}. The plugin is in src/lib.rs. In that folder:\n\n  cargo build --release\n  skx run experiment.toml\n  cargo test   # its laws, and a snapshot of that table\n",
            folder.display()
        )
    })
}

/// The old copy is kept, since its owner may have changed it.
fn upgrade(folder: &Path, terminal: &Terminal) -> Result<()> {
    let (sdk, files) = (folder.join("sdk"), skx_sdk::interface());
    if !sdk.join("sdk/src/abi.rs").is_file() {
        return Err(Error::input(
            folder.display(),
            "this is no crate of `skx plugin new`; it has no sdk/ folder from skx",
        ));
    }
    let is_same =
        |(path, text): &(PathBuf, String)| std::fs::read_to_string(sdk.join(path)).is_ok_and(|own| own == *text);
    if files.iter().all(is_same) {
        return terminal.show(&json!({ "files": [] }), || format!("{} is up to date.\n", sdk.display()));
    }
    let kept =
        (1..).map(|number| folder.join(format!("sdk.old-{number}"))).find(|path| !path.exists()).unwrap_or_default();
    std::fs::rename(&sdk, &kept).map_err(|error| Error::input(sdk.display(), error))?;
    let paths = write_new_files(&sdk, &files)
        .map_err(|error| error.within(format!("the old copy is in {}", kept.display())))?;
    terminal.show(&json!({ "files": paths, "old_copy": kept.display().to_string() }), || {
        format!(
            "Renewed {}. The old copy is in {}, and can be deleted. Now build the crate again.\n",
            sdk.display(),
            kept.display()
        )
    })
}

fn check(path: &Path, time_limit: Seconds, terminal: &Terminal) -> Result<Status> {
    let library = Library::open(path)?;
    library.register()?;
    let (mut table, mut data, mut faults) = (Table::new("", ["kind", "name", "result"]), Vec::new(), Vec::new());
    for plugin in library.plugins() {
        let fault = check_in_isolation(plugin, time_limit)?.err();
        let result = if fault.is_some() { "failed" } else { "passed" };
        table.rows.push(vec![plugin.kind.key().into(), plugin.name.clone(), result.into()]);
        data.push(json!({ "kind": plugin.kind, "name": plugin.name, "passed": fault.is_none(), "error": fault.as_ref().map(Error::to_string) }));
        faults.extend(fault);
    }
    terminal.show(&data, || table.to_terminal())?;
    library.refusals().for_each(|refusal| terminal.warn(refusal.to_string()));
    faults.iter().for_each(|fault| terminal.error(fault));
    Ok(if faults.is_empty() { Status::Done } else { Status::Findings })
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
