//! Writes files: whole or not at all, and never over one that skx did not write.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use skx_core::{Error, Result};

const TEMPORARY_PREFIX: &str = ".skx-";

/// A path that may be written.
#[derive(Debug)]
pub struct OutputFile {
    path: PathBuf,
}

impl OutputFile {
    /// Checks that `path` is free, or holds an earlier output, which begins with `signature`, and is none of `inputs`.
    pub fn claim(path: PathBuf, signature: &[u8], inputs: &[PathBuf]) -> Result<Self> {
        let refuse = |cause: &dyn std::fmt::Display| Err(Error::input(path.display(), cause));
        let mut start = Vec::new();
        match File::open(&path).and_then(|file| file.take(signature.len() as u64).read_to_end(&mut start)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self { path }),
            Err(error) => refuse(&error),
            Ok(_) if inputs.iter().any(|input| input.canonicalize().ok() == path.canonicalize().ok()) => {
                refuse(&"this is also an input; choose another --out")
            }
            Ok(_) if start != signature => {
                refuse(&"skx did not write this file as such an output, and will not replace it; choose another --out")
            }
            Ok(_) => Ok(Self { path }),
        }
    }

    /// Checks that there is no file at `path`.
    pub fn claim_new(path: PathBuf) -> Result<Self> {
        if path.exists() {
            Err(Error::input(path.display(), "there is another file here, and skx will not replace it"))
        } else {
            Ok(Self { path })
        }
    }

    /// A path in a folder that is skx's own.
    pub(crate) fn own(path: PathBuf) -> Self {
        Self { path }
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Writes the whole file.
    pub fn write_text(&self, text: &str) -> Result<()> {
        self.write(|out| out.write_all(text.as_bytes()).map_err(|error| Error::Input(error.to_string())))
    }

    /// Has `fill` write a temporary file, and renames that if all went well.
    pub fn write<T>(&self, fill: impl FnOnce(&mut BufWriter<&File>) -> Result<T>) -> Result<T> {
        let failed = |error: io::Error| Error::input(self.path.display(), error);
        let folder = self.path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        fs::create_dir_all(folder).map_err(failed)?;
        // Made like any other file, because a temporary one would be readable by its owner alone.
        let temporary = tempfile::Builder::new()
            .prefix(TEMPORARY_PREFIX)
            .make_in(folder, |path| File::create_new(path))
            .map_err(failed)?;
        // The kernel takes large writes several times as fast as small ones.
        let mut out = BufWriter::with_capacity(1 << 20, temporary.as_file());
        let result = fill(&mut out).map_err(|error| error.within(self.path.display()))?;
        out.flush().map_err(failed)?;
        drop(out);
        temporary.persist(&self.path).map_err(|error| failed(error.error))?;
        Ok(result)
    }
}

/// Whether a file is one that [`OutputFile::write`] had not finished.
pub(crate) fn is_temporary(name: &str) -> bool {
    name.strip_prefix(TEMPORARY_PREFIX)
        .is_some_and(|rest| rest.len() == 6 && rest.bytes().all(|byte| byte.is_ascii_alphanumeric()))
}
