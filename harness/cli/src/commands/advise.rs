use std::path::{Path, PathBuf};

use clap::Args;
use serde::Serialize;
use skx_core::{Progress, Resource, Result, Seconds};
use skx_formats::simkube;
use skx_formats::simkube::Provenance;
use skx_lab::OutputFile;
use skx_report::{Table, printable};
use skx_usage::{Advice, Judgement, Profiles, Resize, Stationarity};

use super::arguments::TableArguments;
use super::arguments::trace_files;
use super::inputs::read_trace;
use super::simulated_cluster::SimulatedCluster;
use crate::status::Status;
use crate::terminal::{Terminal, counted, pretty_json};

/// Advise CPU and memory requests from what containers used
#[derive(Args)]
#[command(
    after_help = "The columns of a CSV file are time, container, cpu, memory, and optionally namespace, pod and image.\n\
                        docs/advice.md has the method.\n\n\
                        Example:\n  skx advise usage.csv --apply shop.sktrace --out right-sized.sktrace"
)]
pub struct Advise {
    /// CSV files or saved Prometheus replies
    #[arg(required = true, value_name = "USAGE")]
    usage: Vec<PathBuf>,
    /// Advise from this much of each image's latest usage
    #[arg(long, value_name = "TIME", default_value = "1d")]
    window: Seconds,
    /// Write this trace to --out, with the requests of the confident profiles
    #[arg(long, value_name = "TRACE", requires = "out")]
    apply: Option<PathBuf>,
    /// Where to write the profiles, for `skx webhook`; with --apply, the trace
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Print commands that would resize the --pods in place. Nothing is applied
    #[arg(long, requires = "pods", conflicts_with = "apply")]
    patches: bool,
    /// The output of `kubectl get pods -o json`
    #[arg(long, value_name = "FILE", requires = "patches")]
    pods: Vec<PathBuf>,
    #[command(flatten)]
    table: TableArguments,
    #[command(flatten)]
    cluster: SimulatedCluster,
}

#[derive(Serialize)]
struct Printed<'a> {
    #[serde(flatten)]
    advice: &'a Advice,
    #[serde(skip_serializing_if = "Option::is_none")]
    objects_changed: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patches: Option<Vec<Resize>>,
}

impl Advise {
    pub fn run(self, terminal: &Terminal) -> Result<Status> {
        let traces = trace_files(self.apply.as_slice())?;
        let inputs: Vec<_> = self.usage.iter().chain(&traces).chain(&self.pods).cloned().collect();
        let signature =
            if self.apply.is_some() { Provenance::Edited.signature() } else { Advice::SIGNATURE.as_bytes() };
        let file = self.out.clone().map(|out| OutputFile::claim(out, signature, &inputs)).transpose()?;
        terminal.begin("advising", 1);
        let advice = Advice::new(&self.table.read_usage(&self.usage, terminal)?, self.window);
        let (profiles, pods) = (advice.to_profiles(), skx_formats::read_objects(&self.pods)?);
        let patches = self.patches.then(|| pods.iter().filter_map(|pod| profiles.resize(pod)).collect::<Vec<_>>());
        let mut printed = Printed { advice: &advice, objects_changed: None, patches };
        let ending = match (&file, &self.apply) {
            (Some(file), Some(trace)) => {
                let changed = *printed.objects_changed.insert(self.rewrite(&profiles, trace, file, terminal)?);
                format!(
                    "\nWrote {}, in which {} other requests.\n",
                    file.path().display(),
                    counted(changed, "object") + if changed == 1 { " has" } else { " have" }
                )
            }
            (Some(file), None) => {
                file.write_text(&pretty_json(&advice)?).map(|()| format!("\nSaved {}.\n", file.path().display()))?
            }
            (None, _) => String::new(),
        };
        terminal.show(&printed, || match &printed.patches {
            Some(patches) if patches.is_empty() => {
                "# No running pod lacks the requests of a confident profile.\n".to_owned()
            }
            Some(patches) => patches.iter().map(command).collect(),
            None => tables(&advice).iter().map(Table::to_terminal).collect::<Vec<_>>().join("\n") + &ending,
        })?;
        Ok(Status::Done)
    }

    /// Gives how many objects changed.
    fn rewrite(&self, profiles: &Profiles, path: &Path, file: &OutputFile, terminal: &Terminal) -> Result<usize> {
        let rewritten = profiles.apply(&read_trace(path, terminal)?).map_err(|error| error.within(path.display()))?;
        if let Some(first) = rewritten.left_alone.first() {
            terminal.note(format!(
                "{} of a custom kind, such as {first}, left alone: SimKube finds their pods' lifecycles by a hash that \
                 covers the requests",
                counted(rewritten.left_alone.len(), "object")
            ));
        } else if rewritten.changed == 0 {
            terminal.warn(format!(
                "{}: no request changed; a container needs the image of a confident profile",
                path.display()
            ));
        }
        self.cluster.warn_about_removals(rewritten.trace.catalog(), terminal);
        file.write(|out| simkube::write_file(Provenance::Edited, &self.cluster.provided, &rewritten.trace, out))?;
        Ok(rewritten.changed)
    }
}

/// A line for a shell, which is a comment if Kubernetes would refuse it.
fn command(resize: &Resize) -> String {
    let quoted = |text: &str| format!("'{}'", printable(text).replace('\'', r"'\''"));
    let (namespace, pod, patch) = (quoted(&resize.namespace), quoted(&resize.pod), quoted(&resize.patch.to_string()));
    match &resize.refused {
        Some(cause) => format!("# {pod} in {namespace} must be made anew: {cause}\n"),
        None => format!("kubectl patch --namespace={namespace} --subresource=resize --patch={patch} -- pod {pod}\n"),
    }
}

fn tables(advice: &Advice) -> Vec<Table> {
    let title = format!("Requests from each image's latest {}", Seconds(advice.window_seconds));
    let mut profiles = Table::new(title, ["image", "containers", "cpu", "memory", "confident", "notes"]);
    for image in &advice.profiles {
        let cpu = image.profile.cpu.map(|cores| Resource::Cpu.spell((cores * 1e3).round() as i64));
        let [cpu, memory] = [cpu, image.profile.memory.map(|bytes| Resource::Memory.spell(bytes as i64))]
            .map(|cell| cell.unwrap_or("n/a".into()));
        let confident = if image.profile.confident { "yes" } else { "no" };
        profiles.rows.push(vec![
            image.profile.image.clone(),
            image.containers.to_string(),
            cpu,
            memory,
            confident.into(),
            image.notes.join("; "),
        ]);
    }
    let steady = |test: fn(&skx_usage::ContainerTest) -> &Stationarity| {
        advice.containers.iter().filter(|own| test(own).verdict.is_steady()).count()
    };
    let (all, cpu, memory) =
        (counted(advice.containers.len(), "container"), steady(|own| &own.cpu), steady(|own| &own.memory));
    profiles.notes.push(format!(
        "Stationary (Dickey-Fuller at 95%, or constant), of {all}: {cpu} in CPU and {memory} in memory."
    ));

    let mut backtest = Table::new(
        "Each window's advice, judged on the next",
        ["request", "windows", "mean and p95 in the band", "p95 above the request", "peak above it"],
    );
    let (all, confident) = (&advice.backtest, &advice.backtest_of_confident);
    let rows = [
        ("cpu (50-100%)", all.cpu),
        ("memory (70-100%)", all.memory),
        ("cpu, if confident", confident.cpu),
        ("memory, if confident", confident.memory),
    ];
    for (name, Judgement { judged, in_band, p95_above, peak_above, .. }) in
        rows.into_iter().filter(|(_, counts)| counts.judged > 0)
    {
        let shares =
            [in_band, p95_above, peak_above].map(|count| format!("{:.1}%", 100.0 * count as f64 / judged as f64));
        backtest.rows.push([name.to_owned(), judged.to_string()].into_iter().chain(shares).collect());
    }
    [profiles, backtest].into_iter().filter(|table| !table.rows.is_empty()).collect()
}
