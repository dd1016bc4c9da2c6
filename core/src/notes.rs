//! What a reader skipped, assumed or changed.

use std::collections::BTreeMap;

/// Notes for the user, each of which is given once.
#[derive(Debug, Default)]
pub struct Notes {
    plain: Vec<String>,
    /// How often each thing happened, and where first.
    counted: BTreeMap<&'static str, (usize, String)>,
}

impl Notes {
    /// Adds a note, unless it is there already.
    pub fn add(&mut self, note: String) {
        if !self.plain.contains(&note) {
            self.plain.push(note);
        }
    }

    /// Counts one more case of `what`. Only the first is asked for its place.
    pub fn count(&mut self, what: &'static str, place: impl FnOnce() -> String) {
        self.counted.entry(what).or_insert_with(|| (0, place())).0 += 1;
    }

    /// A line for each note.
    pub fn into_lines(self) -> Vec<String> {
        let counted =
            self.counted.into_iter().map(|(what, (count, first))| format!("{what}: {count}, the first being {first}"));
        self.plain.into_iter().chain(counted).collect()
    }
}
