//! Writes traces, and sets of new files.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Serialize;
use skx_core::{Ending, Error, EventSource, Progress, Result};
use skx_formats::simkube::{self, Provenance, Provision};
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

/// A folder that one command fills with traces, and that no other skx may use meanwhile.
pub struct TraceFolder {
    folder: PathBuf,
    /// `None` until the folder exists, so that bad input leaves no empty one behind.
    lock: Option<FolderLock>,
}

/// `trace-000.sktrace` and so on, which take the place of an earlier set as a whole.
pub struct TraceSet {
    folder: TraceFolder,
    provenance: Provenance,
    count: usize,
    inputs: Vec<PathBuf>,
}

/// One file of a [`TraceSet`].
#[derive(Serialize)]
pub struct WrittenTrace {
    pub file: String,
    pub events: u64,
    pub held_scopes: usize,
    #[serde(skip)]
    pub ending: Ending,
}

/// A set that is written, and does not have its names yet.
pub struct DraftedSet {
    pub traces: Vec<WrittenTrace>,
    /// Files that belong with the traces may be added.
    pub drafts: Vec<Draft>,
    stale: Vec<OutputFile>,
    _folder: TraceFolder,
}

impl TraceFolder {
    pub fn claim(folder: &Path) -> Result<Self> {
        if folder.is_file() {
            return Err(Error::input(folder.display(), "this is a file, and --out names a folder for the traces"));
        }
        Ok(Self { folder: folder.to_owned(), lock: folder.is_dir().then(|| FolderLock::new(folder)).transpose()? })
    }

    /// Makes the folder if need be.
    pub fn open(&mut self) -> Result<()> {
        if self.lock.is_none() {
            self.lock = Some(FolderLock::new(&self.folder)?);
        }
        Ok(())
    }

    /// What is in it, by name.
    pub fn files(&self) -> Vec<PathBuf> {
        let mut files: Vec<_> = self.folder.read_dir().into_iter().flatten().flatten().map(|own| own.path()).collect();
        files.sort();
        files
    }

    /// For a command that may remove nothing: an error if `paths` would replace only a part of a numbered set.
    pub fn check_replaced_whole(&self, paths: &[PathBuf]) -> Result<()> {
        let names: HashSet<_> = paths.iter().filter_map(|path| path.file_name()).collect();
        let is_left =
            |file: &PathBuf| number_of(file).is_some() && file.file_name().is_some_and(|own| !names.contains(own));
        match self.files().into_iter().find(is_left).filter(|_| paths.iter().any(|path| number_of(path).is_some())) {
            Some(left) => Err(Error::input(
                left.display(),
                "this is of an earlier set of traces, and would pass for one of the new set; move that set, or choose another --out",
            )),
            None => Ok(()),
        }
    }
}

fn name_of(number: usize) -> String {
    format!("trace-{number:03}.sktrace")
}

/// Its place in a set, if it has such a name.
fn number_of(file: &Path) -> Option<usize> {
    let name = file.file_name()?.to_str()?;
    name.strip_prefix("trace-")?.strip_suffix(".sktrace")?.parse().ok().filter(|number| name_of(*number) == name)
}

impl TraceSet {
    /// Checks, before any work, that all of an earlier set is this command's own, and none of it is an input.
    pub fn claim(folder: &Path, provenance: Provenance, count: u32, inputs: &[PathBuf]) -> Result<Self> {
        let set =
            Self { folder: TraceFolder::claim(folder)?, provenance, count: count as usize, inputs: inputs.to_vec() };
        set.claim_earlier(0).map(|_| set)
    }

    fn claim_file(&self, path: PathBuf) -> Result<OutputFile> {
        OutputFile::claim(path, self.provenance.signature(), &self.inputs)
    }

    /// The earlier set, from this number on.
    fn claim_earlier(&self, first: usize) -> Result<Vec<OutputFile>> {
        let earlier = self.folder.files().into_iter().filter(|file| number_of(file) >= Some(first));
        earlier.map(|file| self.claim_file(file)).collect()
    }

    /// The files in the folder that are of no set, and will stay.
    pub fn other_files(&self) -> Vec<PathBuf> {
        self.folder.files().into_iter().filter(|file| number_of(file).is_none()).collect()
    }

    /// Makes and writes each trace, in parallel. The earlier set stays until [`DraftedSet::finish`].
    pub fn draft<S: EventSource>(
        mut self,
        provided: &[Provision],
        terminal: &Terminal,
        make: impl Fn(usize) -> Result<S> + Sync,
    ) -> Result<DraftedSet> {
        self.folder.open()?;
        let stale = self.claim_earlier(self.count)?;
        terminal.begin("writing traces", self.count as u64);
        let write = |index: usize| {
            let (file, trace) = (self.claim_file(self.folder.folder.join(name_of(index)))?, make(index)?);
            let (draft, mut ending) = file.draft(|out| simkube::write_file(self.provenance, provided, &trace, out))?;
            terminal.advance(1);
            // They are large, and a million endings may be kept.
            ending.lifecycles.clear();
            let (file, Ending { events, held_scopes, .. }) = (file.path().display().to_string(), &ending);
            Ok((draft, WrittenTrace { file, events: *events, held_scopes: *held_scopes, ending }))
        };
        let (drafts, traces) = (0..self.count).into_par_iter().map(write).collect::<Result<(Vec<_>, Vec<_>)>>()?;
        if let Some(other) = self.other_files().into_iter().find(|file| is_trace(file)) {
            terminal.warn(format!(
                "{} is not of this set, but a command that is given the folder reads it too",
                other.display()
            ));
        }
        Ok(DraftedSet { traces, drafts, stale, _folder: self.folder })
    }
}

/// Whether a command that is given its folder reads it.
pub fn is_trace(file: &Path) -> bool {
    file.extension().is_some_and(|ending| ending == "sktrace")
}

impl DraftedSet {
    pub fn finish(self) -> Result<Vec<WrittenTrace>> {
        Draft::replace_set(self.drafts, &self.stale).map(|()| self.traces)
    }
}
