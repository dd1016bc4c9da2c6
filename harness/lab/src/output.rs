//! Writes files: whole or not at all, and never over one that skx did not write.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use skx_core::{Error, Result};
use tempfile::{TempDir, TempPath};

const TEMPORARY_PREFIX: &str = ".skx-";

/// The temporary files and folders that exist.
static UNFINISHED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

fn unfinished() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes every temporary file, and exits. Files that are being put in place together are all put there first.
pub fn abandon_outputs(status: i32) -> ! {
    let held = unfinished();
    held.iter().for_each(|path| _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path)));
    std::process::exit(status)
}

/// A path that may be written.
#[derive(Debug)]
pub struct OutputFile {
    path: PathBuf,
}

impl OutputFile {
    /// Checks that `path` is free, or holds an earlier output, which begins with `signature`, and is none of `inputs`.
    pub fn claim(path: PathBuf, signature: &[u8], inputs: &[PathBuf]) -> Result<Self> {
        let refuse = |cause: &dyn std::fmt::Display| Err(Error::input(path.display(), cause));
        // git may have changed the ending of the signature's line.
        let (signature, mut start) = (signature.strip_suffix(b"\n").unwrap_or(signature), Vec::new());
        if path.exists() && !path.is_file() {
            return refuse(&"this is not a plain file; choose another --out");
        }
        match File::open(&path).and_then(|file| file.take(signature.len() as u64).read_to_end(&mut start)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self { path }),
            Err(error) => refuse(&error),
            Ok(_) if inputs.iter().any(|input| input.canonicalize().ok() == path.canonicalize().ok()) => {
                refuse(&"this is also an input; choose another --out")
            }
            // A crash of the machine may leave a file empty, and then there is nothing to lose.
            Ok(length) if length > 0 && start != signature => refuse(
                &"skx did not write this file as such an output, and will not replace it; move it, or choose another --out",
            ),
            Ok(_) => Ok(Self { path }),
        }
    }

    /// Checks that there is no file at `path`.
    pub fn claim_new(path: PathBuf) -> Result<Self> {
        if path.symlink_metadata().is_ok() {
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
        self.write(|out| write_all(out, text))
    }

    /// Has `fill` write a temporary file, and renames that if all went well.
    pub fn write<T>(&self, fill: impl FnOnce(&mut BufWriter<&File>) -> Result<T>) -> Result<T> {
        let (draft, _still_locked, result) = self.locked_draft(fill)?;
        Draft::finish_all(vec![draft]).map(|()| result)
    }

    /// Writes `text` under a temporary name.
    pub fn draft_text(&self, text: &str) -> Result<Draft> {
        Ok(self.draft(|out| write_all(out, text))?.0)
    }

    /// Has `fill` write under a temporary name.
    pub fn draft<T>(&self, fill: impl FnOnce(&mut BufWriter<&File>) -> Result<T>) -> Result<(Draft, T)> {
        self.locked_draft(fill).map(|(draft, _, result)| (draft, result))
    }

    /// The lock on the open file tells a [`FolderLock`] that it is no leftover.
    fn locked_draft<T>(&self, fill: impl FnOnce(&mut BufWriter<&File>) -> Result<T>) -> Result<(Draft, File, T)> {
        let failed = |error: io::Error| Error::input(self.path.display(), error);
        fs::create_dir_all(folder_of(&self.path)).map_err(failed)?;
        // Made like any other file, because a temporary one would be readable by its owner alone.
        let create = |path: &Path| {
            let mut known = unfinished();
            File::create_new(path).inspect(|_| _ = known.insert(path.to_owned()))
        };
        let (file, temporary) = tempfile::Builder::new()
            .prefix(TEMPORARY_PREFIX)
            .make_in(folder_of(&self.path), create)
            .map_err(failed)?
            .into_parts();
        _ = file.try_lock();
        // The kernel takes large writes several times as fast as small ones.
        let mut out = BufWriter::with_capacity(1 << 20, &file);
        let result = fill(&mut out).map_err(|error| error.within(self.path.display()))?;
        out.flush().map_err(failed)?;
        drop(out);
        Ok((Draft { temporary, path: self.path.clone() }, file, result))
    }
}

fn write_all(out: &mut impl Write, text: &str) -> Result<()> {
    out.write_all(text.as_bytes()).map_err(|error| Error::Input(error.to_string()))
}

fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A whole file that does not have its name yet. It is removed if it is dropped.
#[derive(Debug)]
pub struct Draft {
    temporary: TempPath,
    path: PathBuf,
}

impl Draft {
    /// Gives each its name. Files that belong together are all written first, so that a failure leaves the earlier set.
    pub fn finish_all(drafts: Vec<Self>) -> Result<()> {
        Self::replace_set(drafts, &[])
    }

    /// The same, and removes the `stale` files, which are the rest of the earlier set.
    pub fn replace_set(drafts: Vec<Self>, stale: &[OutputFile]) -> Result<()> {
        let mut known = unfinished();
        for OutputFile { path } in stale {
            fs::remove_file(path).map_err(|error| Error::input(path.display(), error))?;
        }
        drafts.into_iter().try_for_each(|Self { temporary, path }| {
            known.remove(&*temporary);
            temporary.persist(&path).map_err(|error| Error::input(path.display(), error.error))
        })
    }
}

/// A folder that is removed when it is dropped, or when the outputs are abandoned.
pub(crate) struct ScratchFolder(TempDir);

impl ScratchFolder {
    pub fn new() -> Result<Self> {
        let mut known = unfinished();
        let folder = TempDir::with_prefix("skx-").map_err(|error| Error::input("making a temporary folder", error))?;
        known.insert(folder.path().to_owned());
        Ok(Self(folder))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }
}

impl Drop for ScratchFolder {
    fn drop(&mut self) {
        unfinished().remove(self.path());
    }
}

/// Keeps every other skx out of a folder. The system frees it however the process ends.
#[derive(Debug)]
pub struct FolderLock {
    _folder: Option<File>,
}

impl FolderLock {
    /// Makes the folder if need be, and removes the temporary files that a killed skx left there.
    ///
    /// Some file systems have no locks, and files are still written whole there.
    pub fn new(path: &Path) -> Result<Self> {
        fs::create_dir_all(path).map_err(|error| Error::input(path.display(), error))?;
        let lock = Self::take(path, File::try_lock)?;
        [path, &path.join("figures"), &path.join("tables")].into_iter().for_each(remove_leftovers);
        Ok(lock)
    }

    /// For a command that writes one `file`. Many of those may share its folder, but not with one that locks it all.
    pub fn shared_for(file: &Path) -> Result<Self> {
        Self::take(folder_of(file), File::try_lock_shared)
    }

    fn take(path: &Path, try_lock: fn(&File) -> Result<(), TryLockError>) -> Result<Self> {
        let folder = File::open(path).ok();
        match folder.as_ref().map(try_lock) {
            Some(Err(TryLockError::WouldBlock)) => {
                Err(Error::input(path.display(), "another skx is using this folder"))
            }
            _ => Ok(Self { _folder: folder }),
        }
    }
}

/// One that cannot be removed harms nothing.
pub(crate) fn remove_leftovers(folder: &Path) {
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let is_in_use =
            || matches!(File::open(entry.path()).map(|file| file.try_lock()), Ok(Err(TryLockError::WouldBlock)));
        let is_file = entry.file_type().is_ok_and(|kind| kind.is_file());
        if is_file && is_temporary(&entry.file_name().to_string_lossy()) && !is_in_use() {
            _ = fs::remove_file(entry.path());
        }
    }
}

/// Whether a file is one that [`OutputFile::write`] had not finished.
pub(crate) fn is_temporary(name: &str) -> bool {
    name.strip_prefix(TEMPORARY_PREFIX)
        .is_some_and(|rest| rest.len() == 6 && rest.bytes().all(|byte| byte.is_ascii_alphanumeric()))
}
