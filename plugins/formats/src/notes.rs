//! What a reader skipped, assumed or changed.

use std::collections::BTreeMap;

#[derive(Default)]
pub(crate) struct Notes {
    plain: Vec<String>,
    /// How often each thing happened, and where first.
    counted: BTreeMap<&'static str, (usize, String)>,
}

impl Notes {
    pub fn add(&mut self, note: String) {
        if !self.plain.contains(&note) {
            self.plain.push(note);
        }
    }

    pub fn count(&mut self, what: &'static str, place: impl FnOnce() -> String) {
        self.counted.entry(what).or_insert_with(|| (0, place())).0 += 1;
    }

    pub fn into_lines(self) -> Vec<String> {
        let counted =
            self.counted.into_iter().map(|(what, (count, first))| format!("{what}: {count}, the first being {first}"));
        self.plain.into_iter().chain(counted).collect()
    }
}
