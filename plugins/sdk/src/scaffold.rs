//! The files of a new plugin.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};

use include_dir::{Dir, DirEntry, include_dir};
use skx_core::{Error, PluginKind, Result, plugins};

static SOURCES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src");
static TEMPLATES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/templates");

/// The crates that a plugin depends on or that Rust has, whose names its own crate cannot have.
const TAKEN_NAMES: [&str; 12] = [
    "alloc",
    "core",
    "crate",
    "schemars",
    "self",
    "serde",
    "serde-json",
    "skx-core",
    "skx-sdk",
    "std",
    "test",
    "typetag",
];

/// The paths and contents of a crate with one plugin, an experiment that sets it beside the built-in ones, and tests of
/// its laws and of that table.
///
/// The crate has its own copy of the SDK, so it builds wherever skx was installed from.
pub fn new_crate(kind: PluginKind, name: &str) -> Result<Vec<(PathBuf, String)>> {
    check_name(name)?;
    let rivals: Vec<&str> = plugins()
        .into_iter()
        .filter(|plugin| plugin.kind == kind && plugin.library.is_none())
        .map(|plugin| &*plugin.name)
        .collect();
    if rivals.contains(&name) || TAKEN_NAMES.contains(&name) {
        return Err(Error::Input(format!("the name `{name}` is taken")));
    }
    let template = |file: &str| {
        let text = TEMPLATES.get_file(file).and_then(|file| file.contents_utf8());
        text.ok_or_else(|| Error::Input(format!("a {} plugin cannot come from a library", kind.key())))
    };
    let code = template(&format!("{}.rs", kind.key()))?.replace(&format!("example-{}", kind.key()), name);
    let experiment = match kind {
        PluginKind::Load | PluginKind::Forecaster | PluginKind::Autoscaler => "demand-experiment.toml",
        PluginKind::Arrivals => "arrivals-experiment.toml",
        PluginKind::Metric => "metric-experiment.toml",
        PluginKind::Placement => "placement-experiment.toml",
        PluginKind::Resampler => "resampler-experiment.toml",
        _ => "experiment.toml",
    };
    let choices: Vec<String> = [name].iter().chain(&rivals).map(|name| format!("\"{name}\"")).collect();
    let swept =
        if kind == PluginKind::Forecaster { "load.forecasters".to_owned() } else { format!("{}.type", kind.key()) };
    let fill = |text: &str| {
        text.replace("{{name}}", name)
            .replace("{{kind}}", kind.key())
            .replace("{{swept}}", &swept)
            .replace("{{choices}}", &choices.join(", "))
            .replace("{{library}}", &format!("target/release/{DLL_PREFIX}{}{DLL_SUFFIX}", name.replace('-', "_")))
            .replace("{{version}}", env!("CARGO_PKG_VERSION"))
    };
    let mut files = vec![
        ("Cargo.toml".into(), fill(template("plugin.toml")?)),
        ("experiment.toml".into(), fill(template(experiment)?)),
        ("src/lib.rs".into(), code + template("lib-ending.txt")?),
        ("tests/table.rs".into(), template("table-test.txt")?.to_owned()),
        (".gitignore".into(), "/target\n/runs\n/sdk.old-*\n".to_owned()),
    ];
    files.extend(interface().into_iter().map(|(path, text)| (Path::new("sdk").join(path), text)));
    Ok(files)
}

/// The paths and contents of a crate's copy of the plugin interface, within its folder `sdk`.
pub fn interface() -> Vec<(PathBuf, String)> {
    let manifest = |text: &str| text.replace("{{version}}", env!("CARGO_PKG_VERSION"));
    let mut files = vec![
        ("core/Cargo.toml".into(), manifest(include_str!("../templates/core.toml"))),
        ("sdk/Cargo.toml".into(), manifest(include_str!("../templates/sdk.toml"))),
    ];
    copy(&skx_core::SOURCES, Path::new("core/src"), &mut files);
    copy(&SOURCES, Path::new("sdk/src"), &mut files);
    files
}

/// The paths and contents of a Python script that is a `generator` or a `metric`, and of an experiment that runs it.
pub fn new_python_script(kind: &str, name: &str) -> Result<Vec<(PathBuf, String)>> {
    check_name(name)?;
    let template = |ending: &str| {
        let text = TEMPLATES.get_file(format!("python/{kind}.{ending}")).and_then(|file| file.contents_utf8());
        text.ok_or_else(|| Error::Input(format!("Python can be a generator or a metric, and not a {kind} plugin")))
    };
    // A script called `random.py` or `csv.py` would take the place of Python's own module.
    let script = format!("{}_{kind}.py", name.replace('-', "_"));
    let experiment = template("toml")?.replace("{{name}}", name).replace("{{script}}", &script);
    Ok(vec![
        (script.into(), template("py")?.to_owned()),
        ("experiment.toml".into(), experiment),
        (".gitignore".into(), "/runs\n".to_owned()),
    ])
}

fn check_name(name: &str) -> Result<()> {
    let is_word =
        |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
    if !name.starts_with(|first: char| first.is_ascii_lowercase()) || !name.split('-').all(is_word) {
        return Err(Error::Input(format!(
            "`{name}` cannot name a plugin; use lower-case words joined by `-`, such as my-order"
        )));
    }
    Ok(())
}

fn copy(folder: &Dir<'_>, root: &Path, files: &mut Vec<(PathBuf, String)>) {
    for entry in folder.entries() {
        match entry {
            DirEntry::Dir(inner) => copy(inner, root, files),
            DirEntry::File(file) => {
                files.extend(file.contents_utf8().map(|text| (root.join(file.path()), text.to_owned())))
            }
        }
    }
}
