//! Reads a data set, and makes the inputs of its trials.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use skx_core::{Error, Recordings, Result, SourceRequest, StudyData, Trace};

use crate::digest::HashedFile;
use crate::program::Program;
use crate::run::executor::Input;
use crate::spec::dataset::Dataset;
use crate::spec::nodes::{NodesPlace, locate, open_nodes};

pub(crate) struct Loaded<'a> {
    pub dataset: &'a Dataset,
    pub simulated: bool,
    pub files: Vec<HashedFile>,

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
        Some(Recordings::Usage { series, is_simulated, files }) => {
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
    let inputs_of =
        |data: &StudyData| Ok::<_, Error>(Vec::from_iter(dataset.task.inputs(data)?.into_iter().map(Input::new)));
    let (mut inputs, mut seen, count) = (Vec::new(), HashSet::new(), traces.len());
    if traces.is_empty() {
        inputs.push(inputs_of(&data)?);
    }
    for (trace, number) in traces.into_iter().zip(1..) {
        let place = format!("trace {number} of {count}");
        data.trace = Some(trace);
        let own = inputs_of(&data).map_err(|error| error.within(&place))?;
        if seen.insert(own[0].sha256.clone()) {
            inputs.push(own);
        } else {
            warnings.push(format!("data set `{}`: {place} equals an earlier one, and is counted once", dataset.name));
        }
    }
    let files = files.iter().map(|file| HashedFile::read(file)).collect::<Result<_>>()?;
    Ok(Ok(Loaded { dataset, simulated, files, inputs }))
}
