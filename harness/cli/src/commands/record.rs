use std::collections::BTreeSet;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use serde_json::json;
use skx_core::{Error, Result, Seconds, Trace};
use skx_formats::simkube;
use skx_lab::OutputFile;
use skx_live::Recorder;

use super::simulated_cluster::SimulatedCluster;
use crate::status::Status;
use crate::terminal::{Terminal, counted};

/// Record the workloads of a running cluster as a SimKube trace
#[derive(Args)]
#[command(
    after_help = "It only lists and watches, and never reads Secrets. The file is a whole trace at every moment.\n\
                        This needs skx to be built with `--features kubernetes`.\n\n\
                        Example:\n  skx record --namespace shop --duration 20m --out shop.sktrace"
)]
pub struct Record {
    /// A namespace to record; give it again for more [default: the context's]
    #[arg(long, short, value_name = "NS", value_delimiter = ',', value_parser = namespace)]
    namespace: Vec<String>,
    /// How long to record [default: until Ctrl-C]
    #[arg(long, value_name = "TIME")]
    duration: Option<Seconds>,
    /// The trace, which must not exist yet. With several contexts, each one's name is added to it
    #[arg(long, value_name = "TRACE")]
    out: PathBuf,
    /// A context of the kubeconfig; give it again for more [default: the current one]
    #[arg(long, value_name = "NAME")]
    context: Vec<String>,
    /// [default: KUBECONFIG, or ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    #[command(flatten)]
    cluster: SimulatedCluster,
}

/// It becomes part of an address, so it must be what Kubernetes allows.
fn namespace(name: &str) -> Result<String, String> {
    let is_label =
        (1..=63).contains(&name.len()) && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    is_label.then(|| name.to_owned()).ok_or("a namespace has up to 63 lower-case letters, digits and dashes".to_owned())
}

impl Record {
    pub fn run(self, terminal: &Terminal) -> Result<Status> {
        let contexts: Vec<_> =
            if self.context.is_empty() { vec![None] } else { self.context.iter().cloned().map(Some).collect() };
        let paths: Vec<PathBuf> = contexts.iter().map(|context| self.path_for(context.as_deref())).collect();
        if BTreeSet::from_iter(&paths).len() < paths.len() {
            return Err(Error::input("--context", "two of these would be written to one file"));
        }
        // A recording cannot be made again, so not even an earlier one is replaced.
        let files: Vec<_> = paths.into_iter().map(OutputFile::claim_new).collect::<Result<_>>()?;
        let save = |context: usize, trace: &Trace| {
            files[context].write(|out| {
                simkube::write_file(simkube::Provenance::Recorded, &self.cluster.provided, trace, out)?;
                out.flush().and_then(|()| out.get_ref().sync_data()).map_err(|error| Error::Input(error.to_string()))
            })
        };
        let recorder = Recorder {
            kubeconfig: self.kubeconfig,
            contexts,
            namespaces: BTreeSet::from_iter(self.namespace).into_iter().collect(),
            duration: self.duration.map(|seconds| Duration::from_secs(seconds.0 as u64)),
        };
        let (mut lines, mut data) = (String::new(), Vec::new());
        for ((summary, file), context) in
            recorder.run(&save, &terminal.log())?.iter().zip(&files).zip(&recorder.contexts)
        {
            let (trace, file) = (&summary.trace, file.path().display().to_string());
            let (objects, changes) = (trace.catalog().objects().len(), trace.later_changes().len());
            let pods: usize = trace.lifecycles().values().flat_map(|lists| lists.values()).map(Vec::len).sum();
            if objects == 0 {
                terminal.warn(format!("{file} has no object; is --namespace right?"));
            } else if summary.relistings > 0 {
                terminal.warn(format!(
                    "{file}: watches lost their place, so some changes are recorded late, and in their last state only"
                ));
            }
            self.cluster.warn_about_removals(trace.catalog(), terminal);
            let [objects_text, changes_text, pods_text] =
                [counted(objects, "object"), counted(changes, "change"), counted(pods, "pod lifecycle")];
            lines += &format!(
                "Wrote {file}: {objects_text} over {} s, with {changes_text} and {pods_text}.\n",
                trace.duration()
            );
            data.push(json!({
                "file": file, "context": context, "duration_seconds": trace.duration(), "objects": objects, "changes": changes,
                "lifecycles": pods, "relistings": summary.relistings,
            }));
        }
        terminal.show(&json!({ "traces": data }), || lines)?;
        Ok(Status::Done)
    }

    /// `shop.sktrace`, or for one of several contexts `shop-CONTEXT.sktrace`.
    fn path_for(&self, context: Option<&str>) -> PathBuf {
        let context = match context {
            Some(context) if self.context.len() > 1 => context,
            _ => return self.out.clone(),
        };
        let mut name = self.out.file_stem().unwrap_or_default().to_owned();
        name.push(format!("-{}", context.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-")));
        if let Some(ending) = self.out.extension() {
            name.push(".");
            name.push(ending);
        }
        self.out.with_file_name(name)
    }
}
