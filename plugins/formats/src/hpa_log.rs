//! The `hpa-log` format: a line with a date and then the table of `kubectl get hpa`, again and again.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use skx_core::{Notes, Result};

use crate::input::{Input, each_file};
use crate::runs::{Runs, free_name};
use crate::table::read_date;
use crate::timeline::{Fact, Kind, Timeline};

/// A longer pause ends a run. It is an HPA's usual wait before a scale-down, so a whole episode could be missed in it.
const MAX_GAP_SECONDS: i64 = 300;
/// A week of 30 HPAs, sampled every 10 s, has 200 MB.
const MAX_BYTES: u64 = 1 << 30;
/// What a log's name has in it.
const LOG_NAMES: [&str; 3] = ["horizontalpodautoscalers", "horizontalpodautoscaler", "hpa"];
/// The zones that `date` prints and whose letters have one meaning.
const ZONES: [(&str, &str); 9] = [
    ("KST", "+0900"),
    ("JST", "+0900"),
    ("CET", "+0100"),
    ("CEST", "+0200"),
    ("EET", "+0200"),
    ("EEST", "+0300"),
    ("EST", "-0500"),
    ("EDT", "-0400"),
    ("PDT", "-0700"),
];

/// The kind, the namespace and the name of what an HPA scales.
type Target = (Kind, String, String);

/// One table. A count of 0 means that the HPA has no status yet.
struct Sample {
    time: i64,
    replicas: BTreeMap<Target, u32>,
}

/// Where the columns are. TARGETS has any number of words, so those after it are counted from the end.
#[derive(Clone, Copy)]
struct Header {
    has_namespace: bool,
    after_replicas: usize,
}

/// Whether a file in a folder or an archive is a log of HPAs. Other logs often have the same table among others.
pub fn is_log(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    LOG_NAMES.iter().any(|word| name.contains(word))
}

pub fn read(paths: &[PathBuf], runs: &mut Runs, notes: &mut Notes) -> Result<()> {
    each_file(paths, |name, input| {
        let path = Path::new(name);
        if !is_log(path) && paths.iter().all(|given| given.display().to_string() != name) {
            let what =
                "files in archives have neither `hpa` nor `horizontalpodautoscaler` in their name, and are skipped";
            notes.count(what, || name.to_owned());
            return Ok(());
        }
        let samples = read_samples(name, input, notes)?;
        let is_one_run = |a: &Sample, b: &Sample| (0..=MAX_GAP_SECONDS).contains(&(b.time - a.time));
        for (index, run) in samples.chunk_by(is_one_run).enumerate() {
            let run_name = free_name(&name_of_run(path), |name| runs.contains_key(name));
            if index > 0 {
                notes.count("runs begin where time goes back, or after a gap of over 300 s", || run_name.clone());
            }
            runs.extend(timeline_of(run, &run_name, notes).map(|timeline| (run_name, timeline)));
        }
        Ok(())
    })?;
    notes.add("this format has no requests, and the HPAs' bounds are not kept".to_owned());
    Ok(())
}

/// The file's name, or its folder's if it is just called `hpa.log` or the like.
fn name_of_run(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    match path.parent().and_then(Path::file_name) {
        Some(folder) if LOG_NAMES.contains(&&*stem) => folder.to_string_lossy().into_owned(),
        _ => stem.into_owned(),
    }
}

fn read_samples(file: &str, input: Input<'_>, notes: &mut Notes) -> Result<Vec<Sample>, String> {
    let bytes = skx_core::read_text(input.into_text()?, MAX_BYTES).map_err(|error| error.to_string())?;
    let text = String::from_utf8_lossy(&bytes).replace("\r\n", "\n").replace('\r', "\n");
    let (mut samples, mut header, mut line_above) = (Vec::<Sample>::new(), None, "");
    for (line, number) in text.lines().map(str::trim).zip(1..).filter(|(line, _)| !line.is_empty()) {
        let words: Vec<&str> = line.split_whitespace().collect();
        let failed = |cause: String| format!("line {number}: {cause}");
        if let Some(found) = read_header(&words) {
            let no_date = || failed(format!("the table needs a date and time above it, but has `{line_above:.80}`"));
            samples.push(Sample { time: read_time(line_above, notes).ok_or_else(no_date)?, replicas: BTreeMap::new() });
            header = Some(found);
        } else if let (Some(header), Some(sample)) = (header, samples.last_mut())
            && let Some(target) = read_target(&words, header, notes)
        {
            let replicas = read_replicas(&words, header).map_err(failed)?;
            if sample.replicas.insert(target.clone(), replicas).is_some_and(|earlier| earlier != replicas) {
                return Err(failed(format!("`{}` has another count earlier in this table", target.2)));
            }
        } else if read_time(line, notes).is_none() {
            notes.count("lines are neither a date nor a row, and are skipped", || format!("{file}, line {number}"));
        } else {
            header = None;
        }
        line_above = line;
    }
    if samples.is_empty() {
        return Err("there is no table of `kubectl get hpa`, with its header".to_owned());
    }
    Ok(samples)
}

fn read_header(words: &[&str]) -> Option<Header> {
    let bounds = words.windows(3).position(|three| three == ["MINPODS", "MAXPODS", "REPLICAS"])?;
    Some(Header { has_namespace: words[0] == "NAMESPACE", after_replicas: words.len() - bounds - 3 })
}

/// `None` if the line is no row: its REFERENCE is not like `Deployment/web`.
fn read_target(words: &[&str], header: Header, notes: &mut Notes) -> Option<Target> {
    let reference = words.get(1 + usize::from(header.has_namespace))?;
    let (kind, name) = reference.split_once('/')?;
    if !kind.starts_with(|first: char| first.is_ascii_uppercase()) {
        return None;
    }
    if !["Deployment", "StatefulSet"].contains(&kind) {
        notes.count("rows scale another kind, which becomes a Deployment", || (*reference).to_owned());
    }
    let kind = if kind == "StatefulSet" { Kind::StatefulSet } else { Kind::Deployment };
    Some((kind, if header.has_namespace { words[0] } else { "default" }.to_owned(), name.to_owned()))
}

/// The bounds are read too, so that a row that is cut short cannot pass for a whole one.
fn read_replicas(words: &[&str], header: Header) -> Result<u32, String> {
    let count = |word: &str| word.parse::<u32>().ok().filter(|count| i32::try_from(*count).is_ok());
    if let [.., min, max, replicas] = words[..words.len().saturating_sub(header.after_replicas)]
        && (min == "<unset>" || count(min).is_some())
        && let (Some(_), Some(replicas)) = (count(max), count(replicas))
    {
        return Ok(replicas);
    }
    Err("the row lacks whole numbers under MINPODS, MAXPODS and REPLICAS; is it cut short?".to_owned())
}

/// What `date` prints in English or Korean, ISO 8601, or Unix seconds. A label in square brackets may come first.
fn read_time(line: &str, notes: &mut Notes) -> Option<i64> {
    let text = match line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((inside, "")) => inside,
        Some((_, after)) => after.trim(),
        None => line,
    };
    if text.len() == 10
        && let Ok(seconds) = text.parse::<u32>()
    {
        return Some(seconds.into());
    }
    let (mut words, mut unknown_zone) = (Vec::new(), None);
    // Korean has the day of the week in brackets.
    for word in text.split_whitespace().filter(|word| !word.starts_with('(')) {
        let follows_clock = words.iter().any(|word: &&str| word.contains(':'));
        let is_zone = follows_clock && word.len() > 2 && word.bytes().all(|letter| letter.is_ascii_uppercase());
        match ZONES.iter().find(|(zone, _)| *zone == word) {
            Some((_, offset)) => words.push(offset),
            None if is_zone && !["UTC", "GMT"].contains(&word) => unknown_zone = Some(word),
            None => words.push(word),
        }
    }
    // A date whose day and month could be swapped is not guessed at.
    let [Some(time), Some(other)] = read_date(&words.join(" "))? else { return None };
    if time != other || !text.contains(':') {
        return None;
    }
    if let Some(zone) = unknown_zone {
        notes.add(format!("the zone `{zone}` is not known by its letters, so its clock times are taken as UTC"));
    }
    Some(time)
}

/// `None` if no HPA has a count.
fn timeline_of(samples: &[Sample], run: &str, notes: &mut Notes) -> Option<Timeline> {
    let mut seen: BTreeMap<&Target, Vec<(i64, u32)>> = BTreeMap::new();
    for sample in samples {
        for (target, &replicas) in &sample.replicas {
            if replicas == 0 {
                notes.count("rows have no status yet, and are skipped", || format!("`{}` in {run}", target.2));
            } else {
                seen.entry(target).or_default().push((sample.time, replicas));
            }
        }
    }
    let (start, end) = (samples.first()?.time, samples.last()?.time);
    let (mut timeline, mut is_empty) = (Timeline::default(), true);
    for ((kind, namespace, name), counts) in seen {
        let last = counts.last()?.0;
        if last == start && end > start {
            notes.count("HPAs are gone after the first sample, and are left out", || format!("`{name}` in {run}"));
            continue;
        } else if last < end {
            notes.count("HPAs are gone before the end, and keep their last count", || format!("`{name}` in {run}"));
        }
        let object = timeline.object(*kind, namespace, name);
        counts.into_iter().for_each(|(time, replicas)| timeline.add(time, object, Fact::Replicas(replicas)));
        is_empty = false;
    }
    if is_empty {
        notes.count("runs have no count of replicas, and are left out", || run.to_owned());
        return None;
    }
    timeline.cover(start);
    timeline.cover(end);
    Some(timeline)
}
