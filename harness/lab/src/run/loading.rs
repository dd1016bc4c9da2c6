//! Reads a data set, and makes the inputs of its trials.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use skx_core::{Error, Recordings, Result, Scenario, SourceRequest, StudyData, Trace};

use crate::digest::{HashedFile, sha256, sha256_of_files};
use crate::program::Program;
use crate::run::executor::Input;
use crate::run::manifest::Recording;
use crate::spec::dataset::{Dataset, ScenarioEntry, WhatIf};
use crate::spec::nodes::{NodesPlace, locate, open_nodes};
use crate::spec::scenario::ScenarioFile;
use crate::spec::task::{CutTrace, Prior, encode};

pub(crate) struct Loaded<'a> {
    pub dataset: &'a Dataset,
    pub simulated: bool,
    pub files: Vec<HashedFile>,
    /// The hash of the one among them that holds nodes.
    pub nodes_file: Option<String>,
    /// Empty if the data set has no trace.
    pub recordings: Vec<Recording>,
    /// By recording, and then by cut.
    pub inputs: Vec<Vec<Arc<Input>>>,
}

/// The inner error is the file that an optional data set lacks.
pub(crate) fn load<'a>(
    dataset: &'a Dataset,
    request: &SourceRequest,
    program: &Program,
    warnings: &mut Vec<String>,
) -> Result<Result<Loaded<'a>, PathBuf>> {
    let missing = |file: PathBuf| match dataset.optional {
        true => Ok(Err(file)),
        false => Err(Error::Input(format!(
            "{} is neither beside the experiment nor under SKX_DATA_DIR; `skx data fetch` gets the public data sets",
            file.display()
        ))),
    };
    let (mut data, mut simulated) = (StudyData::default(), true);
    let (traces, mut files) = match dataset.source.as_ref().map(|source| source.load(request)).transpose()? {
        None => (Vec::new(), Vec::new()),
        Some(Recordings::Missing(file)) => return missing(file),
        Some(Recordings::Traces { traces, names, files, warnings: own }) if !traces.is_empty() => {
            warnings.extend(own);
            (if names.is_empty() { with_names(traces, &files) } else { names.into_iter().zip(traces).collect() }, files)
        }
        Some(Recordings::Usage { series, is_simulated, files }) => {
            (data.usage, simulated) = (series, is_simulated);
            (Vec::new(), files)
        }
        Some(_) => return Err(Error::Input("it has no trace".into())),
    };
    if let Some(expected) = &dataset.sha256 {
        let (found, count) = (sha256_of_files(&files)?, files.len());
        if found != *expected {
            let first = files.first().map(|file| format!(", from {} on,", file.display())).unwrap_or_default();
            return Err(Error::Input(format!(
                "its files ({count}){first} have the sha256 {found}, and not {expected}: one is changed, missing or new"
            )));
        }
    }
    let (traces, recordings) = distinct(traces, &dataset.name, warnings)?;
    let truth =
        match dataset.what_if.as_ref().map(|what_if| load_truth(what_if, request, program, &mut files)).transpose()? {
            Some(Err(file)) => return missing(file),
            found => found.and_then(Result::ok),
        };
    let data_files = files.len();
    if let Some(name) = &dataset.nodes {
        let found = match locate(name, &request.folders, program) {
            NodesPlace::Missing => return missing(name.into()),
            NodesPlace::Shipped => open_nodes(name, program)?,
            NodesPlace::File(path) => {
                open_nodes(&path.to_string_lossy(), program).inspect(|_| files.push(path.clone()))?
            }
        };
        data.nodes = found.0;
        warnings.extend(found.1.into_iter().map(|note| format!("{name}: {note}")));
    }
    let inputs_of = |data: &StudyData, prior: &[&(String, Trace)]| {
        Ok::<_, Error>(Vec::from_iter(dataset.task.inputs(data, prior)?.into_iter().map(Input::new)))
    };
    let mut inputs = Vec::new();
    if traces.is_empty() {
        inputs.push(inputs_of(&data, &[])?);
    } else {
        simulated = traces.iter().any(|(_, trace)| trace.is_simulated());
    }
    if dataset.task.prior() == Prior::Others && traces.len() < 2 {
        warnings.push(format!("data set `{}`: it has one recording, so `prior` finds no others", dataset.name));
    }
    for (index, (name, trace)) in traces.iter().enumerate() {
        let prior: Vec<_> = match dataset.task.prior() {
            Prior::None => Vec::new(),
            Prior::Others => traces[..index].iter().chain(&traces[index + 1..]).collect(),
        };
        data.trace = Some(trace.clone());
        let own = match &truth {
            Some((scenario, runs)) => CutTrace::under(scenario, &data, &runs[index % runs.len()], &prior)
                .and_then(|input| Ok(vec![Input::new(encode(&input)?)])),
            None => inputs_of(&data, &prior),
        };
        inputs.push(own.map_err(|error| error.within(format!("recording `{name}`")))?);
    }
    let files: Vec<_> = files.iter().map(|file| HashedFile::read(file)).collect::<Result<_>>()?;
    let nodes_file = files.get(data_files).map(|file| file.sha256.clone());
    Ok(Ok(Loaded { dataset, simulated, files, nodes_file, recordings, inputs }))
}

/// The scenario and the runs that had it. Their files are added to `files`. The inner error is one that is missing.
fn load_truth(
    what_if: &WhatIf,
    request: &SourceRequest,
    program: &Program,
    files: &mut Vec<PathBuf>,
) -> Result<Result<(Scenario, Vec<Trace>), PathBuf>> {
    let loaded = match &what_if.scenario {
        ScenarioEntry::Table(written) => written.load(request, program)?,
        ScenarioEntry::Named(name) => {
            Ok(ScenarioFile::open_from(name, request.folders.first().map(PathBuf::as_path), program)?.load(program)?)
        }
    };
    let loaded = match loaded {
        Ok(loaded) => loaded,
        Err(missing) => return Ok(Err(missing)),
    };
    let mut request = request.clone();
    request.scenario = Some(loaded.scenario.clone());
    let (runs, own_files) = match what_if.truth.load(&request)? {
        Recordings::Missing(file) => return Ok(Err(file)),
        Recordings::Traces { traces, files, .. } if !traces.is_empty() => (traces, files),
        _ => return Err(Error::Input("its `truth` has no trace".into())),
    };
    files.extend(loaded.files.into_iter().chain(own_files));
    Ok(Ok((loaded.scenario, runs)))
}

/// Each is named for its file if it has one to itself and that tells them apart, and otherwise by its number.
fn with_names(traces: Vec<Trace>, files: &[PathBuf]) -> Vec<(String, Trace)> {
    let mut names: Vec<String> =
        files.iter().map(|file| file.file_stem().unwrap_or_default().to_string_lossy().into_owned()).collect();
    if names.len() != traces.len() || HashSet::<&String>::from_iter(&names).len() != names.len() {
        names = (0..traces.len()).map(|index| index.to_string()).collect();
    }
    names.into_iter().zip(traces).collect()
}

type Distinct = (Vec<(String, Trace)>, Vec<Recording>);

/// Leaves out each trace that equals an earlier one from start to end.
fn distinct(traces: Vec<(String, Trace)>, dataset: &str, warnings: &mut Vec<String>) -> Result<Distinct> {
    let (mut kept, mut recordings, mut seen, count) = (Vec::new(), Vec::new(), HashSet::new(), traces.len());
    for ((name, trace), number) in traces.into_iter().zip(1..) {
        let sha256 = sha256(&encode(&trace)?);
        if seen.insert(sha256.clone()) {
            recordings.push(Recording { name: name.clone(), sha256 });
            kept.push((name, trace));
        } else {
            warnings.push(format!(
                "data set `{dataset}`: trace {number} of {count} equals an earlier one, and is counted once"
            ));
        }
    }
    Ok((kept, recordings))
}
