//! Runs a user's command on a folder of tables, and reads its answer.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use skx_core::{Error, Result, Score, Seed, Trace, read_text};

use super::children;
use crate::output::{OutputFile, ScratchFolder};
use crate::program::Program;
use crate::spec::command::{ExternalCommand, Home, process};
use crate::spec::task::CutTrace;

const SAMPLES: &str = "samples.csv";
/// Enough for the end of a traceback.
const STDERR_LINES: usize = 12;
const STDERR_BYTES: u64 = 2000;
/// Thousands of scores.
const MAX_ANSWER_BYTES: u64 = 1 << 20;

/// What commands need from the worker that runs them.
#[derive(Clone, Copy)]
pub(crate) struct Exchange<'a> {
    pub program: &'a Program,
    /// The experiment's folder, if it has one.
    pub home: Option<&'a Path>,
}

impl Exchange<'_> {
    /// The continuations that a variant's command makes. Of the tail it learns only the length.
    pub fn samples(&self, command: &ExternalCommand, cut: &CutTrace, count: usize, seed: Seed) -> Result<Vec<Trace>> {
        let (prefix, seconds) = (&cut.prefix, cut.tail.duration());
        let folder = ScratchFolder::new()?;
        self.export(&folder.path().join("prefix.csv"), &[("prefix".to_owned(), prefix)])?;
        self.export(&folder.path().join("prior.csv"), &numbered("prior", &cut.prior))?;
        // Any language can seed its generator with a number below 2^31.
        let seed = seed.derive("command", 0).0 >> 33;
        let job = json!({ "start": prefix.end(), "duration": seconds, "samples": count, "seed": seed, "options": command.options });
        OutputFile::own(folder.path().join("job.json")).write_text(&job.to_string())?;
        self.run(command, folder.path(), |_| {
            let path = folder.path().join(SAMPLES);
            if !path.is_file() {
                return Err(format!("it wrote no {SAMPLES} in the folder that is its last argument"));
            }
            match (self.program.read_continuations)(&path, prefix, seconds) {
                Ok(samples) if samples.len() == count => Ok(samples),
                Ok(samples) => {
                    Err(format!("{SAMPLES} has {} values of `trace`, and the job asks for {count}", samples.len()))
                }
                Err(error) => Err(format!("{SAMPLES}: {error}")),
            }
        })
    }

    /// The scores that a metric's command prints.
    pub fn scores(&self, command: &ExternalCommand, cut: &CutTrace, samples: &[Trace]) -> Result<Vec<Score>> {
        let folder = ScratchFolder::new()?;
        self.save(folder.path(), cut, samples)?;
        OutputFile::own(folder.path().join("job.json"))
            .write_text(&json!({ "options": command.options }).to_string())?;
        self.run(command, folder.path(), |stdout| {
            let bytes = read_text(stdout, MAX_ANSWER_BYTES).map_err(|error| format!("its stdout: {error}"))?;
            let answer: Map<String, Value> = serde_json::from_slice(&bytes)
                .map_err(|error| format!("its stdout is not one JSON object of names and numbers ({error})"))?;
            if answer.is_empty() {
                return Err("it printed no score".to_owned());
            }
            let score = |(name, value): (String, Value)| match value.as_f64() {
                Some(number) => Ok(Score::new(name, Ok(number))),
                None if value.is_null() => Ok(Score::new(name, Err("its command gave null".to_owned()))),
                None => Err(format!("its score `{name}` is {value}, and not a number")),
            };
            answer.into_iter().map(score).collect()
        })
    }

    /// Writes what a metric compares. The samples come last, so a folder that has them is whole.
    pub fn save(&self, folder: &Path, cut: &CutTrace, samples: &[Trace]) -> Result<()> {
        self.export(&folder.join("prefix.csv"), &[("prefix".to_owned(), &cut.prefix)])?;
        self.export(&folder.join("tail.csv"), &[("tail".to_owned(), &cut.tail)])?;
        self.export(&folder.join(SAMPLES), &numbered("sample", samples))
    }

    fn export(&self, path: &Path, traces: &[(String, &Trace)]) -> Result<()> {
        OutputFile::own(path.to_owned()).write(|out| (self.program.export)(out, traces))
    }

    /// Runs `command` on `folder`, and has `answer` read the result, given its stdout.
    fn run<T>(
        &self,
        command: &ExternalCommand,
        folder: &Path,
        answer: impl FnOnce(File) -> Result<T, String>,
    ) -> Result<T> {
        let home = command.folder(self.home);
        command.check_files(Home {
            folder: home,
            shipped: self.program.shipped,
            is_inherited: command.inherited.is_some(),
        })?;
        let unpacked = ScratchFolder::new()?;
        let scripts = self.program.shipped.scripts.iter().filter(|_| home.is_none());
        for (name, text) in scripts {
            OutputFile::own(unpacked.path().join(name)).write_text(text)?;
        }
        let failed = |cause: String| Error::Plugin(format!("command `{}`: {cause}", command.command.join(" ")));
        let run = || {
            // Files, since a pipe stays open for as long as any process that the command has left behind.
            let (mut stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
            let mut process = process(&command.command, home.unwrap_or(unpacked.path()));
            process.arg(folder).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
            let status = children::run(&mut process)?;
            stdout.rewind()?;
            Ok::<_, std::io::Error>((status, stdout, end_of(stderr)?))
        };
        let (status, stdout, stderr) = run().map_err(|error| failed(format!("it cannot be run: {error}")))?;
        let found = if status.success() { answer(stdout) } else { Err(format!("it failed ({status})")) };
        found.map_err(|cause| {
            failed(if stderr.is_empty() { cause } else { format!("{cause}; its stderr ends with:\n{stderr}") })
        })
    }
}

fn numbered<'a>(name: &str, traces: &'a [Trace]) -> Vec<(String, &'a Trace)> {
    traces.iter().enumerate().map(|(index, trace)| (format!("{name}-{index}"), trace)).collect()
}

/// The folder in which `--keep-samples` saves the trial with this key.
pub(crate) fn kept_folder(key: &str) -> PathBuf {
    key.get(..16).unwrap_or(key).into()
}

pub(crate) fn is_kept_in(folder: &Path) -> bool {
    folder.join(SAMPLES).is_file()
}

fn end_of(mut stderr: File) -> std::io::Result<String> {
    let mut bytes = Vec::new();
    stderr.seek(SeekFrom::Start(stderr.metadata()?.len().saturating_sub(STDERR_BYTES)))?;
    stderr.take(STDERR_BYTES).read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes);
    let lines: Vec<String> = text.trim().lines().map(|line| format!("  {line}")).collect();
    Ok(lines[lines.len().saturating_sub(STDERR_LINES)..].join("\n"))
}
