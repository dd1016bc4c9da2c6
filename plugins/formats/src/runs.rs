//! The runs that some files hold, each with a timeline of its own.

use std::collections::BTreeMap;

use crate::timeline::Timeline;

/// By name. Files that are one recording have one run, whose name is empty.
pub type Runs = BTreeMap<String, Timeline>;

/// `name`, or the first of `name-2`, `name-3` and so on that is free.
pub fn free_name(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut candidates = std::iter::once(name.to_owned()).chain((2..).map(|number| format!("{name}-{number}")));
    candidates.find(|candidate| !is_taken(candidate)).unwrap_or_default()
}
