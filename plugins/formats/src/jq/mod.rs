//! The `jq` action set. It stands among the formats since it reads files, which no stage does.

mod next_state;
mod runner;
mod script;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{ActionList, ActionSet, Actions, Edit, Error, Observations, Result, Scope, Seconds, stage_numbers};

use self::runner::Runner;
pub use self::runner::serve_jq;
use crate::input::read_text;

const ONE_REPLICA: &str =
    "[range(length) as $i | (1, -1) as $by | .[$i].spec.replicas += $by | select(.[$i].spec.replicas > 0)]";

/// Actions that are jq scripts, as in the paper.
///
/// A script gets the JSON array of the scope's Deployments and StatefulSets. It returns an array of such arrays, one
/// for each next state. It may change replicas and requests, and may leave out an object to delete it. A script that
/// fails, hangs, takes over 1 GiB or makes an invalid object ends the run with its name.
///
/// Reference: the sk-gen report.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Written")]
#[schemars(!try_from)]
pub struct Jq {
    /// A folder, from the file that names it. Each `.jq` file there is an action with the name of that file.
    directory: PathBuf,
    /// Scripts by name, beside those of `directory`. The default holds if neither is given.
    scripts: BTreeMap<String, String>,
    /// How long a script may take for one state.
    timeout: Seconds,
}

impl Default for Jq {
    fn default() -> Self {
        let scripts = [("one-replica".to_owned(), ONE_REPLICA.to_owned())].into();
        Self { directory: PathBuf::new(), scripts, timeout: Seconds(5) }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    directory: PathBuf,
    scripts: BTreeMap<String, String>,
    timeout: Option<Seconds>,
}

// The files become `scripts`, so that their text is in a trial's key, and goes with it to another machine.
impl TryFrom<Written> for Jq {
    type Error = String;

    fn try_from(Written { directory, mut scripts, timeout }: Written) -> Result<Self, String> {
        for (name, text) in &scripts {
            check_syntax(text).map_err(|cause| format!("script `{name}`: {cause}"))?;
        }
        if !directory.as_os_str().is_empty() {
            add_files(&directory, &mut scripts).map_err(|error| error.to_string())?;
        }
        let usual = Self::default();
        let scripts = if scripts.is_empty() { usual.scripts } else { scripts };
        Ok(Self { directory: PathBuf::new(), scripts, timeout: timeout.unwrap_or(usual.timeout) })
    }
}

fn check_syntax(script: &String) -> Result<(), String> {
    let timeout = Jq::default().timeout;
    Runner::start(&Runner::encode_setup(&[script], timeout, None)?, timeout)?.next_reply().map(drop)
}

fn add_files(directory: &Path, scripts: &mut BTreeMap<String, String>) -> Result<()> {
    let listed = directory.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> = listed.map_err(|error| Error::input(directory.display(), error))?;
    let name_of = |file: &Path| file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    // Editors and macOS leave hidden files beside the real ones.
    files.retain(|file| file.extension().is_some_and(|ending| ending == "jq") && !name_of(file).starts_with('.'));
    files.sort();
    if files.is_empty() {
        return Err(Error::input(directory.display(), "there is no .jq file here"));
    }
    for file in files {
        let text = String::from_utf8(read_text(&file)?).map_err(|error| Error::input(file.display(), error))?;
        check_syntax(&text).map_err(|cause| Error::input(file.display(), cause))?;
        if scripts.insert(name_of(&file), text).is_some() {
            return Err(Error::input(file.display(), "`scripts` has one of this name too"));
        }
    }
    Ok(())
}

skx_core::register!(ActionSet, Jq);

#[typetag::serde(name = "jq")]
impl ActionSet for Jq {
    fn prepare(&self, observed: &Observations) -> Result<Box<dyn Actions>> {
        let setup = Runner::encode_setup(&Vec::from_iter(self.scripts.values()), self.timeout, Some(observed));
        Ok(Box::new(Scripts {
            names: self.scripts.keys().cloned().collect(),
            setup: setup.map_err(|cause| Error::plugin("jq", cause))?,
            timeout: self.timeout,
            idle: Mutex::default(),
        }))
    }
}

fn fault(script: &str, cause: &str) -> Error {
    Error::plugin("jq", format!("{script}.jq: {cause}"))
}

struct Scripts {
    names: Vec<String>,
    setup: Vec<u8>,
    timeout: Seconds,
    /// There come to be as many runners as threads.
    idle: Mutex<Vec<Runner>>,
}

impl Scripts {
    fn start_runner(&self) -> Result<Runner> {
        let mut runner = Runner::start(&self.setup, self.timeout).map_err(|cause| Error::plugin("jq", cause))?;
        self.names.iter().try_for_each(|name| runner.next_reply().map(drop).map_err(|cause| fault(name, &cause)))?;
        Ok(runner)
    }
}

impl Actions for Scripts {
    fn list(&self, scope: &Scope, state: &[i64], out: &mut ActionList) {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let runner = idle().pop();
        let mut runner = runner.map_or_else(|| self.start_runner(), Ok).unwrap_or_else(|error| error.raise());
        runner.ask(scope.index, state);
        let mut seen = HashSet::from([state.to_vec()]);
        for name in &self.names {
            let next = runner.next_reply().unwrap_or_else(|cause| fault(name, &cause).raise());
            let before = seen.len();
            for next in next.into_iter().filter(|next| seen.insert(next.clone())) {
                out.push(&Edit::between(state, &next).collect::<Vec<_>>());
            }
            stage_numbers::average(&format!("jq.{name}"), (seen.len() - before) as f64);
        }
        idle().push(runner);
    }
}
