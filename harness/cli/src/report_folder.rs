//! The folder that holds a run's tables and report.

use std::path::{Path, PathBuf};

use skx_core::{Error, Result};
use skx_lab::{Manifest, Outcome, OutputFile};
use skx_report::{FIGURE_SIGNATURE, PAGE, ReportFile, TABLES, is_figure_name, records_csv, run_page, run_tables};

const TIMINGS: (&str, &str) = ("timings.csv", "dataset,cut,variant,recording,seed,seconds");

pub struct ReportFolder(PathBuf);

impl ReportFolder {
    /// Checks, before any trial, that no file of the user's is in the way.
    pub fn for_run(path: &Path) -> Result<Self> {
        let folder = Self(path.to_owned());
        TABLES.into_iter().chain([PAGE, TIMINGS]).try_for_each(|file| folder.claim(file).map(drop))?;
        folder.claim_manifest().map(|_| folder)
    }

    pub fn to_check(path: &Path) -> Result<Self> {
        let has_tables = TABLES.iter().any(|(name, _)| path.join(name).exists());
        if has_tables {
            Ok(Self(path.to_owned()))
        } else {
            Err(Error::input(path.display(), "there are no saved tables here to check"))
        }
    }

    /// For a page that is no run's.
    pub fn for_page(path: &Path) -> Result<Self> {
        if path.join(Manifest::FILE).exists() {
            return Err(Error::input(
                path.display(),
                "this folder holds a run, whose report would be lost; choose another --out",
            ));
        }
        let folder = Self(path.to_owned());
        folder.claim(PAGE).map(|_| folder)
    }

    fn claim(&self, (name, signature): (impl AsRef<Path>, &str)) -> Result<OutputFile> {
        // git may have changed the line's ending.
        OutputFile::claim(self.0.join(name), signature.trim_end().as_bytes(), &[])
    }

    /// A manifest that can be read is skx's, however an editor has laid it out.
    fn claim_manifest(&self) -> Result<OutputFile> {
        self.claim((Manifest::FILE, if Manifest::read(&self.0).is_ok() { "" } else { Manifest::SIGNATURE }))
    }

    pub fn write_run(&self, manifest: &Manifest, outcome: &Outcome) -> Result<()> {
        self.claim_manifest()?.write_text(&manifest.to_json()?)?;
        self.write_reports(manifest, outcome)
    }

    /// All that follows from the manifest and the store.
    pub fn write_reports(&self, manifest: &Manifest, outcome: &Outcome) -> Result<()> {
        self.write(&run_tables(&outcome.results)?)?;
        self.claim(TIMINGS)?.write_text(&records_csv(&outcome.timings)?)?;
        self.write_page(&run_page(&outcome.results, &manifest.describe_build())?)
    }

    /// Also removes the figures of an earlier page, which would pass for this one's.
    pub fn write_page(&self, files: &[ReportFile]) -> Result<()> {
        self.write(files)?;
        for path in self.0.join("figures").read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
            // A copy that the user has renamed is theirs.
            let is_ours = || is_figure_name(&path.file_name().unwrap_or_default().to_string_lossy());
            let is_stale = files.iter().all(|file| self.0.join(&file.path) != path);
            if is_stale && is_ours() && OutputFile::claim(path.clone(), FIGURE_SIGNATURE.as_bytes(), &[]).is_ok() {
                std::fs::remove_file(&path).map_err(|error| Error::input(path.display(), error))?;
            }
        }
        Ok(())
    }

    fn write(&self, files: &[ReportFile]) -> Result<()> {
        let claimed: Vec<_> =
            files.iter().map(|file| self.claim((&file.path, file.signature))).collect::<Result<_>>()?;
        claimed.iter().zip(files).try_for_each(|(claimed, file)| claimed.write_text(&file.text))
    }
}

/// The first line of the saved file that is not that of `text`. Line endings, which git may change, do not count.
pub fn first_difference(saved: &Path, text: &str) -> Result<Option<String>> {
    let bytes = std::fs::read(saved).map_err(|error| Error::input(saved.display(), error))?;
    let old = String::from_utf8_lossy(&bytes);
    let (mut old, mut new) = (old.trim_start_matches('\u{feff}').lines(), text.lines());
    let mut pairs =
        (1..).map(|number| (number, old.next(), new.next())).take_while(|(_, old, new)| old.or(*new).is_some());
    let differing = pairs.find(|(_, old, new)| old != new);
    Ok(differing.map(|(number, old, new)| {
        format!(
            "{}:{number}: it has `{}`, and the run gives `{}`",
            saved.display(),
            old.unwrap_or_default(),
            new.unwrap_or_default()
        )
    }))
}
