//! Reads a data set, and makes the inputs of its trials.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use skx_core::{Cut, Error, Recordings, Result, SourceRequest, StudyData, Trace};

use crate::dataset::Dataset;
use crate::digest::HashedFile;
use crate::executor::Input;
use crate::nodes::{NodesPlace, locate, open_nodes};
use crate::program::Program;
use crate::trial::CutTrace;

pub(crate) struct Loaded<'a> {
    pub dataset: &'a Dataset,
    pub simulated: bool,
    pub files: Vec<HashedFile>,
    /// The name of each cut. A study has one, which is empty.
    pub cuts: Vec<String>,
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
        false => {
            Err(Error::Input(format!("{} is neither beside the experiment nor under SKX_DATA_DIR", file.display())))
        }
    };
    let (mut data, mut simulated) = (StudyData::default(), true);
    let (traces, mut files) = match dataset.source.as_ref().map(|source| source.load(request)).transpose()? {
        None => (Vec::new(), Vec::new()),
        Some(Recordings::Missing(file)) => return missing(file),
        Some(Recordings::Found { traces, files, warnings: own }) if !traces.is_empty() => {
            warnings.extend(own);
            simulated = traces.iter().any(Trace::is_simulated);
            (traces, files)
        }
        Some(Recordings::Usage { series, is_simulated, files }) if dataset.study.is_some() => {
            (data.usage, simulated) = (series, is_simulated);
            (Vec::new(), files)
        }
        Some(_) => return Err(Error::Input("it has no trace".into())),
    };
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
    let (mut inputs, mut seen, count) = (Vec::new(), HashSet::new(), traces.len());
    if traces.is_empty() {
        inputs.push(vec![encode(&data)?]);
    }
    for (trace, number) in traces.into_iter().zip(1..) {
        let place = format!("trace {number} of {count}");
        let own = inputs_of(dataset, trace, &mut data).map_err(|error| error.within(&place))?;
        if seen.insert(own[0].sha256.clone()) {
            inputs.push(own);
        } else {
            warnings.push(format!("data set `{}`: {place} equals an earlier one, and is counted once", dataset.name));
        }
    }
    let files = files.iter().map(|file| HashedFile::read(file)).collect::<Result<_>>()?;
    let cuts = if dataset.study.is_some() {
        vec![String::new()]
    } else {
        dataset.protocol.cuts.iter().map(Cut::to_string).collect()
    };
    Ok(Ok(Loaded { dataset, simulated, files, cuts, inputs }))
}

fn inputs_of(dataset: &Dataset, trace: Trace, data: &mut StudyData) -> Result<Vec<Arc<Input>>> {
    if dataset.study.is_some() {
        data.trace = Some(trace);
        return Ok(vec![encode(data)?]);
    }
    let at = |cut: &Cut| {
        let (prefix, tail) = cut.split(&trace, dataset.protocol.tail)?;
        encode(&CutTrace { prefix, tail, nodes: data.nodes.clone() })
    };
    dataset.protocol.cuts.iter().map(at).collect()
}

fn encode(input: &impl Serialize) -> Result<Arc<Input>> {
    Ok(Input::new(rmp_serde::to_vec(input).map_err(|error| Error::Input(error.to_string()))?))
}
