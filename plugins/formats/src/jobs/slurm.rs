//! What Slurm's `sacct` writes in its own way.

use std::collections::HashSet;

use skx_core::Resource;

/// Its columns that are for all the nodes of a job together.
const WHOLE_JOB_HEADERS: [&str; 4] = ["AllocCPUS", "ReqCPUS", "NCPUS", "ReqMem"];
/// The steps that every job may have. The others are numbered.
const NAMED_STEPS: [&str; 3] = ["batch", "extern", "interactive"];

pub fn is_whole_job(header: &str) -> bool {
    WHOLE_JOB_HEADERS.iter().any(|known| known.eq_ignore_ascii_case(header))
}

pub fn is_id(header: &str) -> bool {
    ["jobid", "jobidraw"].contains(&&*header.to_lowercase().replace(['_', ' '], ""))
}

/// For a time that has not come, such as the end of a job that still runs.
pub fn is_still_to_come(text: &str) -> bool {
    text.eq_ignore_ascii_case("unknown")
}

/// Whether an id such as `71.batch` or `71.0` is of a step, which runs inside its job's allocation.
pub fn is_step(id: &str, all: &HashSet<&str>) -> bool {
    let is_of_job = |job, step: &str| NAMED_STEPS.contains(&step) || (all.contains(job) && step.parse::<u32>().is_ok());
    id.split_once('.').is_some_and(|(job, step)| is_of_job(job, step))
}

/// What an amount of memory is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Per {
    Node,
    Core,
}

/// The bytes of `2000Mn` (for each node) or `500Mc` (for each core), and under `ReqMem` also of `8G`. Slurm's units are
/// binary, and a bare number is megabytes. `None` for any other text.
pub fn memory(header: &str, text: &str) -> Option<(i64, Option<Per>)> {
    let marked =
        [("n", Per::Node), ("c", Per::Core)].into_iter().find_map(|(mark, per)| Some((text.strip_suffix(mark)?, per)));
    let (amount, per) = marked.map_or((text, None), |(amount, per)| (amount, Some(per)));
    if per.is_none() && !header.eq_ignore_ascii_case("ReqMem") {
        return None;
    }
    let number = amount.strip_suffix(['K', 'M', 'G', 'T']).unwrap_or(amount);
    let unit = Some(&amount[number.len()..]).filter(|unit| !unit.is_empty()).unwrap_or("M");
    number.parse::<f64>().ok()?;
    Some((Resource::Memory.parse(&format!("{number}{unit}i")).ok()?, per))
}
