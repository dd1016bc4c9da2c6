//! Writes files: whole or not at all, and never over one that skx did not write.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Serialize;
use skx_core::{Ending, Error, EventSource, Progress, Result};
use skx_formats::simkube;

use crate::terminal::Terminal;

/// A path that may be written.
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
                refuse(&"skx did not write this file and will not replace it; choose another --out")
            }
            Ok(_) => Ok(Self { path }),
        }
    }

    /// Checks that there is no file at `path`.
    pub fn claim_new(path: PathBuf) -> Result<Self> {
        if path.exists() {
            Err(Error::input(path.display(), "this is not the published file, and skx will not replace it"))
        } else {
            Ok(Self { path })
        }
    }

    pub fn write_text(&self, text: &str) -> Result<()> {
        self.write(|out| out.write_all(text.as_bytes()).map_err(|error| Error::Input(error.to_string())))
    }

    pub fn write_trace(&self, trace: &dyn EventSource) -> Result<Ending> {
        self.write(|out| simkube::write(trace, out))
    }

    pub fn write<T>(&self, fill: impl FnOnce(&mut BufWriter<&File>) -> Result<T>) -> Result<T> {
        let failed = |error: io::Error| Error::input(self.path.display(), error);
        let folder = self.path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        fs::create_dir_all(folder).map_err(failed)?;
        // Made like any other file, because a temporary one would be readable by its owner alone.
        let temporary =
            tempfile::Builder::new().prefix(".skx-").make_in(folder, |path| File::create_new(path)).map_err(failed)?;
        let mut out = BufWriter::with_capacity(1 << 16, temporary.as_file());
        let result = fill(&mut out).map_err(|error| error.within(self.path.display()))?;
        out.flush().map_err(failed)?;
        drop(out);
        temporary.persist(&self.path).map_err(|error| failed(error.error))?;
        Ok(result)
    }
}

/// `trace-000.sktrace` and so on, in one folder.
pub struct TraceFolder {
    folder: PathBuf,
    files: Vec<OutputFile>,
}

/// One file of a [`TraceFolder`].
#[derive(Serialize)]
pub struct WrittenTrace {
    pub file: String,
    pub events: u64,
    pub held_scopes: usize,
}

impl TraceFolder {
    fn path(folder: &Path, index: usize) -> PathBuf {
        folder.join(format!("trace-{index:03}.sktrace"))
    }

    pub fn claim(folder: &Path, count: u32, inputs: &[PathBuf]) -> Result<Self> {
        let claim = |index| OutputFile::claim(Self::path(folder, index), simkube::SIGNATURE, inputs);
        Ok(Self { folder: folder.to_owned(), files: (0..count as usize).map(claim).collect::<Result<_>>()? })
    }

    /// Makes and writes each trace, in parallel.
    pub fn write<S: EventSource>(
        &self,
        terminal: &Terminal,
        make: impl Fn(usize) -> Result<S> + Sync,
    ) -> Result<Vec<WrittenTrace>> {
        terminal.begin("writing traces", self.files.len() as u64);
        let write = |(index, file): (usize, &OutputFile)| {
            let Ending { events, held_scopes, .. } = file.write_trace(&make(index)?)?;
            terminal.advance(1);
            Ok(WrittenTrace { file: file.path.display().to_string(), events, held_scopes })
        };
        let written = self.files.par_iter().enumerate().map(write).collect::<Result<_>>()?;
        let next = Self::path(&self.folder, self.files.len());
        if next.exists() {
            terminal.warn(format!("{} and any after it are from an earlier run", next.display()));
        }
        Ok(written)
    }
}
