use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Recordings, Result, Source, SourceRequest};

use crate::paths::{files_in, locate};

/// SimKube trace files, each an independent recording.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SimKubeFiles {
    /// A relative path is tried beside the experiment file, and then under the data folder. It may have `*`,
    /// and a folder stands for its `.sktrace` files.
    files: Vec<PathBuf>,
}

skx_core::register!(Source, SimKubeFiles);

#[typetag::serde(name = "simkube")]
impl Source for SimKubeFiles {
    fn load(&self, request: &SourceRequest) -> Result<Recordings> {
        let (mut traces, mut warnings) = (Vec::new(), Vec::new());
        let paths = match locate(&self.files, request) {
            Ok(paths) => files_in(&paths, |file| file.extension().is_some_and(|ending| ending == "sktrace"))?,
            Err(missing) => return Ok(Recordings::Missing(missing)),
        };
        for path in &paths {
            let reading = super::read(path)?;
            warnings.extend(reading.warnings().map(|finding| format!("{}: {finding}", path.display())));
            traces.push(reading.trace);
        }
        Ok(Recordings::Traces { traces, names: Vec::new(), files: paths, warnings })
    }
}
