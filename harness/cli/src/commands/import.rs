use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use clap::Args;
use serde::Serialize;
use serde_json::json;
use skx_core::{Error, Measure, Progress, Resource, Result, Trace};
use skx_formats::simkube::{self, Provenance};
use skx_formats::{ALL_COLUMNS, Each, Format, ImportedRecordings};
use skx_lab::{Draft, FolderLock, OutputFile};

use super::arguments::{TableArguments, by_name, by_unique_name, pair};
use crate::output::{TraceFolder, is_trace};
use crate::prometheus::ServerArguments;
use crate::status::Status;
use crate::terminal::{Terminal, counted};

/// Make SimKube traces from CSV, Prometheus, kubectl or Alibaba files
#[derive(Args)]
#[command(after_help = "The columns of `csv` are time, workload, namespace, replicas, cpu, memory, gpu and run,\n\
                        and for an HPA utilization, target, min_replicas and max_replicas.\n\
                        If each column is a workload, give --column replicas=HEADER for each, or --column 'replicas=*'.\n\
                        Those of `jobs` are start, end or duration, group, pods, cpu, memory and gpu.\n\
                        docs/formats.md describes each format.\n\n\
                        Examples:\n  skx import csv run.csv --column replicas=taskmanager --out run.sktrace\n  \
                        skx import prometheus --url http://localhost:9090 --last 28d --out month.sktrace\n  \
                        skx import hpa-log logs.zip --out runs")]
pub struct Import {
    /// csv, jobs, prometheus, hpa-log, alibaba-gpu-2025, alibaba-gpu-2023, alibaba-ms or alibaba-2018
    #[arg(value_parser = by_name::<Format>)]
    format: Format,
    /// Files or folders. A file may be .gz, .tar.gz or .zip
    #[arg(required_unless_present = "url", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The trace to write, or a folder for several
    #[arg(long, value_name = "TRACE|DIR")]
    out: PathBuf,
    /// Make a trace of each run, file or folder [default: of each run for hpa-log, and otherwise one of all]
    #[arg(long, value_name = "PART", value_parser = by_name::<Each>)]
    each: Option<Each>,
    /// Leave out the recordings that have fewer workloads
    #[arg(long, value_name = "N", default_value_t = 0)]
    min_workloads: usize,
    /// What each pod requests where the files have no request at all, such as cpu=500m,memory=1Gi. Also
    /// an HPA's target, min_replicas and max_replicas
    #[arg(long, value_name = "NAME=AMOUNT", value_delimiter = ',', value_parser = pair)]
    assume: Vec<(String, String)>,
    /// Leave a column of a CSV file out, such as a cpu that holds usage and not requests
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    ignore: Vec<String>,
    /// These columns of a table of Jobs are for all of a Job's pods together, such as gpu or cpu,memory
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    whole_job: Vec<String>,
    /// Skip the rows of a CSV file that have 0 replicas, as missing samples
    #[arg(long)]
    zero_is_missing: bool,
    /// In a CSV file, a utilization of 1 is the whole request, and not one percent of it
    #[arg(long)]
    utilization_is_share: bool,
    #[command(flatten)]
    table: TableArguments,
    #[command(flatten)]
    server: ServerArguments,
}

/// One trace that was written.
#[derive(Serialize)]
struct Written {
    file: String,
    duration_seconds: i64,
    objects: usize,
    workloads: usize,
    changes: usize,
    replica_changes: usize,
    /// The most that any one pod requests of each resource, if any does.
    largest_pod: BTreeMap<&'static str, String>,
}

impl Import {
    pub fn run(self, terminal: &Terminal) -> Result<Status> {
        let signature = Provenance::Imported.signature();
        // Before the work, as far as it is known what will be written.
        if self.each.is_none() && self.format != Format::HpaLog {
            OutputFile::claim(self.out.clone(), signature, &self.files)?;
        }
        let existing = self.out.is_dir().then(|| TraceFolder::claim(&self.out)).transpose()?;
        let ImportedRecordings { traces, files, notes, .. } = self.read(terminal)?;
        notes.iter().for_each(|note| terminal.note(note));
        let (mut drafts, mut written) = (Vec::new(), Vec::new());
        let paths = self.paths_of(&traces)?;
        let is_one_file = paths[0] == self.out;
        let _shared = is_one_file.then(|| FolderLock::shared_for(&self.out)).transpose()?;
        let mut folder =
            (!is_one_file).then(|| existing.map_or_else(|| TraceFolder::claim(&self.out), Ok)).transpose()?;
        folder.iter_mut().try_for_each(|folder| folder.open().and_then(|()| folder.check_replaced_whole(&paths)))?;
        for (path, (_, trace)) in paths.into_iter().zip(&traces) {
            written.push(Written::of(&path, trace));
            let file = OutputFile::claim(path, signature, &files)?;
            drafts.push(file.draft(|out| simkube::write_file(Provenance::Imported, &[], trace, out))?.0);
        }
        Draft::finish_all(drafts)?;

        let mut data = if let [only] = &written[..] { json!(only) } else { json!({}) };
        (data["traces"], data["notes"]) = (json!(written), json!(notes));
        terminal.show(&data, || written.iter().map(Written::describe).collect())?;
        Ok(Status::Done)
    }

    fn read(&self, terminal: &Terminal) -> Result<ImportedRecordings> {
        let mut import = self.options()?;
        if self.server.url.is_some() && self.format != Format::Prometheus {
            return Err(Error::input("--url", "only the prometheus format comes from a server"));
        }
        let download = self.server.download(terminal)?;
        terminal.begin("importing", 1);
        let Some(download) = download else { return import.read_recordings() };
        import.files = vec![download.folder.path().to_owned()];
        // The replies' files are gone by the time that the user reads this.
        let of_server = |error: Error| {
            let text = error.to_string();
            let cause = text.split_once(".json: ").map_or(&*text, |(_, cause)| cause);
            Error::input(&download.server, format!("{cause}, for this --last and --namespace"))
        };
        let mut recordings = import.read_recordings().map_err(of_server)?;
        let (name, trace) = &mut recordings.traces[0];
        "prometheus".clone_into(name);
        recordings.notes.push(download.coverage(trace.start(), trace.end()));
        Ok(ImportedRecordings { files: Vec::new(), ..recordings })
    }

    fn options(&self) -> Result<skx_formats::Import> {
        let mut import = skx_formats::Import::default();
        (import.format, import.files) = (self.format, self.files.clone());
        (import.each, import.min_workloads) = (self.each, self.min_workloads);
        import.utilization_is_share = self.utilization_is_share;
        import.assume = by_unique_name("--assume", &self.assume)?;
        import.ignore = self.ignore.iter().map(|name| name.trim().to_lowercase()).collect();
        import.whole_job = self.whole_job.iter().map(|name| name.trim().to_lowercase()).collect();
        let mut columns = self.table.column.clone();
        let replicas: BTreeSet<_> =
            columns.iter().filter(|(name, _)| name == "replicas").map(|(_, header)| header.clone()).collect();
        if replicas.len() > 1 || replicas.contains(ALL_COLUMNS) {
            columns.retain(|(name, _)| name != "replicas");
            import.workload_columns = Vec::from_iter(replicas);
        }
        (import.zero_is_missing, import.columns) = (self.zero_is_missing, by_unique_name("--column", &columns)?);
        (import.decimal, import.date_order, import.time_unit) =
            (self.table.decimal, self.table.date_order, self.table.time_unit);
        Ok(import)
    }

    /// `--out` itself for one trace. In a folder, each has its recording's name.
    fn paths_of(&self, traces: &[(String, Trace)]) -> Result<Vec<PathBuf>> {
        let names_a_trace = is_trace(&self.out);
        let is_folder = self.out.is_dir() || (self.each.is_some() && !names_a_trace);
        if traces.len() == 1 && !is_folder {
            return Ok(vec![self.out.clone()]);
        } else if names_a_trace {
            let (count, [first, second]) = (traces.len(), [0, traces.len() - 1].map(|index| &traces[index].0));
            let cause = format!("the files hold {count} recordings, from `{first}` to `{second}`; give --out a folder");
            return Err(Error::input(self.out.display(), cause));
        }
        let mut taken = HashSet::new();
        let path = |(name, _): &(String, Trace)| {
            let safe = |character: char| if character.is_alphanumeric() || character == '_' { character } else { '-' };
            let mut stem: String = name.chars().take(60).map(safe).collect();
            // Some file systems do not tell upper case from lower.
            while !taken.insert(stem.to_lowercase()) {
                stem.push('_');
            }
            self.out.join(stem + ".sktrace")
        };
        Ok(traces.iter().map(path).collect())
    }
}

impl Written {
    fn of(path: &Path, trace: &Trace) -> Self {
        let largest = |resource: Resource| {
            let (measure, specs) = (Measure::from(resource), trace.changes().iter().flat_map(|change| &change.to));
            let most = specs.map(|spec| spec.measure(measure)).max().filter(|most| *most > 0)?;
            Some((measure.name(), resource.spell(most)))
        };
        Self {
            largest_pod: Resource::ALL.into_iter().filter_map(largest).collect(),
            file: path.display().to_string(),
            duration_seconds: trace.duration(),
            objects: trace.catalog().objects().len(),
            workloads: trace.catalog().workloads().count(),
            changes: trace.later_changes().len(),
            replica_changes: trace.replica_changes().count(),
        }
    }

    fn describe(&self) -> String {
        let others = match self.objects - self.workloads {
            0 => String::new(),
            count => format!(" and {}", counted(count, "other object")),
        };
        let (workloads, changes) = (counted(self.workloads, "workload"), counted(self.changes, "change"));
        let sizes: Vec<String> = self.largest_pod.iter().map(|(name, amount)| format!("{name} {amount}")).collect();
        let largest =
            if sizes.is_empty() { String::new() } else { format!(" The largest pod requests: {}.", sizes.join(", ")) };
        format!(
            "Wrote {}: {workloads}{others} over {} s, with {changes}, {} of them to replicas.{largest}\n",
            self.file, self.duration_seconds, self.replica_changes
        )
    }
}
