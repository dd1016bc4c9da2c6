use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};
use serde_json::json;
use skx_core::{Error, Result, TimePoint, Trace, spell_date};
use skx_formats::simkube::{self, Provenance};
use skx_lab::{Draft, FolderLock, OutputFile};
use skx_report::printable;

use super::arguments::trace_files;
use super::inputs::read_trace;
use super::simulated_cluster::SimulatedCluster;
use crate::output::TraceFolder;
use crate::status::Status;
use crate::terminal::{Terminal, counted};

/// Keep a stretch of a trace
#[derive(Args)]
#[command(
    group(ArgGroup::new("ends").args(["from", "to"]).required(true).multiple(true)),
    after_help = "A TIME is a share (50%), a time after the start (2h), a time of day (14:00) or a date (2025-11-28T14:00). \
                  Times of day and dates are in UTC, unless a date has an offset.\n\n\
                  Example:\n  skx cut recording.sktrace --from 10m --to 80% --out part.sktrace"
)]
pub struct Cut {
    /// A SimKube trace, or a folder of them
    trace: PathBuf,
    /// Where the stretch begins [default: the start]
    #[arg(long, value_name = "TIME")]
    from: Option<TimePoint>,
    /// Where it ends [default: the end]
    #[arg(long, value_name = "TIME")]
    to: Option<TimePoint>,
    /// The trace to write, or the folder for those of a folder
    #[arg(long, value_name = "TRACE")]
    out: PathBuf,
    #[command(flatten)]
    cluster: SimulatedCluster,
}

impl Cut {
    pub fn run(self, terminal: &Terminal) -> Result<Status> {
        let files = trace_files(std::slice::from_ref(&self.trace))?;
        let is_one_file =
            files.len() == 1 && !self.out.is_dir() && (!self.trace.is_dir() || self.out.extension().is_some());
        let path_for = |file: &PathBuf| {
            if is_one_file { self.out.clone() } else { self.out.join(file.file_name().unwrap_or_default()) }
        };
        let paths: Vec<PathBuf> = files.iter().map(path_for).collect();
        let _shared = is_one_file.then(|| FolderLock::shared_for(&self.out)).transpose()?;
        let mut folder = (!is_one_file).then(|| TraceFolder::claim(&self.out)).transpose()?;
        folder.iter().try_for_each(|folder| folder.check_replaced_whole(&paths))?;
        let claim = |path| OutputFile::claim(path, Provenance::Edited.signature(), &files);
        let outs = paths.into_iter().map(claim).collect::<Result<Vec<_>>>()?;
        let (mut drafts, mut written, mut text) = (Vec::new(), Vec::new(), String::new());
        for (file, out) in files.iter().zip(outs) {
            let part = self.part_of(&read_trace(file, terminal)?, file)?;
            folder.iter_mut().try_for_each(TraceFolder::open)?;
            self.cluster.warn_about_removals(part.catalog(), terminal);
            drafts
                .push(out.draft(|out| simkube::write_file(Provenance::Edited, &self.cluster.provided, &part, out))?.0);
            let (name, events) = (out.path().display().to_string(), part.events().count());
            let [from, to] = [part.start(), part.end()].map(spell_date);
            text +=
                &(printable(&format!("Wrote {name}: from {from} to {to}, with {}.", counted(events, "change event")))
                    + "\n");
            written.push(json!({ "file": name, "start": part.start(), "end": part.end(), "events": events }));
        }
        Draft::finish_all(drafts)?;
        terminal.show(&json!({ "traces": written }), || text)?;
        Ok(Status::Done)
    }

    fn part_of(&self, trace: &Trace, file: &Path) -> Result<Trace> {
        let (start, end) = (trace.start(), trace.end());
        let from = self.from.map_or(start, |from| from.within(start, end));
        let to =
            self.to.map_or(end, |to| to.within(if matches!(to, TimePoint::TimeOfDay(_)) { from } else { start }, end));
        let refuse = |cause: String| Err(Error::input(file.display(), cause));
        if let Some((flag, time)) =
            [("--from", from), ("--to", to)].into_iter().find(|(_, time)| !(start..=end).contains(time))
        {
            let [time, start, end] = [time, start, end].map(spell_date);
            return refuse(format!("{flag} is {time}, and the trace is only from {start} to {end}"));
        }
        if from >= to {
            return refuse(format!("the stretch from {} to {} is empty", spell_date(from), spell_date(to)));
        }
        trace.window(from, to)
    }
}
