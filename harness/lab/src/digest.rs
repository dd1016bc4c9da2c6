//! SHA-256, which names builds, libraries, inputs and trials.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use skx_core::{Error, Result};

/// The hash, in lower-case hexadecimal.
pub fn sha256(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

/// A file, and the hash that it had.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct HashedFile {
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    pub sha256: String,
}

impl HashedFile {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self { path: path.to_owned(), sha256: sha256_of_files(&[path])? })
    }
}

/// The hash of their contents, one after the other.
pub(crate) fn sha256_of_files(paths: &[impl AsRef<Path>]) -> Result<String> {
    let mut hash = Sha256::new();
    for path in paths.iter().map(AsRef::as_ref) {
        let copied = std::fs::File::open(path).and_then(|mut file| std::io::copy(&mut file, &mut hash));
        copied.map_err(|error| Error::input(path.display(), error))?;
    }
    Ok(format!("{:x}", hash.finalize()))
}

fn lossy<S: serde::Serializer>(path: &Path, out: S) -> Result<S::Ok, S::Error> {
    out.collect_str(&path.display())
}
