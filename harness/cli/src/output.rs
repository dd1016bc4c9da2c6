//! Writes traces, and sets of new files.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Serialize;
use skx_core::{Ending, Error, EventSource, Progress, Result};
use skx_formats::simkube::{self, Provision};
use skx_lab::{Draft, FolderLock, OutputFile};

use crate::terminal::Terminal;

/// Writes all the files, or none if one exists. Gives their paths.
pub fn write_new_files(folder: &Path, files: &[(impl AsRef<Path>, impl AsRef<str>)]) -> Result<Vec<String>> {
    let claimed: Vec<_> =
        files.iter().map(|(path, _)| OutputFile::claim_new(folder.join(path))).collect::<Result<_>>()?;
    Draft::finish_all(
        claimed.iter().zip(files).map(|(file, (_, text))| file.draft_text(text.as_ref())).collect::<Result<_>>()?,
    )?;
    Ok(claimed.iter().map(|file| file.path().display().to_string()).collect())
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
    #[serde(skip)]
    pub ending: Ending,
}

impl TraceFolder {
    fn path(folder: &Path, index: usize) -> PathBuf {
        folder.join(format!("trace-{index:03}.sktrace"))
    }

    pub fn claim(folder: &Path, count: u32, inputs: &[PathBuf]) -> Result<Self> {
        if folder.is_file() {
            return Err(Error::input(folder.display(), "this is a file, and --out names a folder for the traces"));
        }
        let claim = |index| OutputFile::claim(Self::path(folder, index), simkube::SIGNATURE, inputs);
        Ok(Self { folder: folder.to_owned(), files: (0..count as usize).map(claim).collect::<Result<_>>()? })
    }

    /// Makes and writes each trace, in parallel. Earlier ones are replaced only once all are written.
    pub fn write<S: EventSource>(
        &self,
        provided: &[Provision],
        terminal: &Terminal,
        make: impl Fn(usize) -> Result<S> + Sync,
    ) -> Result<Vec<WrittenTrace>> {
        let _lock = FolderLock::new(&self.folder)?;
        terminal.begin("writing traces", self.files.len() as u64);
        let write = |(index, file): (usize, &OutputFile)| {
            let trace = make(index)?;
            let (draft, mut ending) = file.draft(|out| simkube::write_file_for(provided, &trace, out))?;
            terminal.advance(1);
            // They are large, and a million endings may be kept.
            ending.lifecycles.clear();
            let (file, Ending { events, held_scopes, .. }) = (file.path().display().to_string(), &ending);
            Ok((draft, WrittenTrace { file, events: *events, held_scopes: *held_scopes, ending }))
        };
        let (drafts, written) = self.files.par_iter().enumerate().map(write).collect::<Result<(Vec<_>, Vec<_>)>>()?;
        Draft::finish_all(drafts)?;
        let next = Self::path(&self.folder, self.files.len());
        if next.exists() {
            terminal.warn(format!("{} and any after it are from an earlier run", next.display()));
        }
        Ok(written)
    }
}
