//! Gives each distinct state a `u32`, and stores it as a few edits to an earlier one.

use hashbrown::HashTable;

use crate::action::Edit;
use crate::random::scramble;

/// A state's place in its [`StateTable`].
pub(crate) type StateId = u32;

/// A state that differs from its base row in more fields than this becomes a base row itself.
const MAX_PATCHES: usize = 6;

/// The sum of a 128-bit hash of each (field, value) pair, so that an edit updates it without a look at the rest.
/// Equal fingerprints count as equal states: among 10^9 states the chance of any collision is about 10^-21.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Fingerprint(u128);

impl Fingerprint {
    fn term(field: usize, value: i64) -> u128 {
        let salt = scramble(field as u64);
        let low = scramble(salt ^ value as u64);
        u128::from(scramble(low.wrapping_add(salt.rotate_left(32)))) << 64 | u128::from(low)
    }

    pub fn of(state: &[i64]) -> Self {
        Self(state.iter().enumerate().fold(0, |sum, (field, &value)| sum.wrapping_add(Self::term(field, value))))
    }

    pub fn after(self, edits: &[Edit]) -> Self {
        let change = |edit: &Edit| Self::term(edit.field, edit.to).wrapping_sub(Self::term(edit.field, edit.from));
        Self(edits.iter().fold(self.0, |sum, edit| sum.wrapping_add(change(edit))))
    }

    fn hash(self) -> u64 {
        self.0 as u64
    }
}

#[derive(Debug, Clone)]
pub(crate) struct StateTable {
    width: usize,
    index: HashTable<StateId>,
    fingerprints: Vec<Fingerprint>,
    /// Whole states, `width` integers each.
    base_rows: Vec<i64>,
    base_of: Vec<u32>,
    /// Where each state's patches begin, and after them where the last one's end.
    patch_starts: Vec<usize>,
    patches: Vec<(u32, i64)>,
}

impl StateTable {
    pub fn new(width: usize) -> Self {
        Self {
            width,
            index: HashTable::new(),
            fingerprints: Vec::new(),
            base_rows: Vec::new(),
            base_of: Vec::new(),
            patch_starts: vec![0],
            patches: Vec::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.fingerprints.len()
    }

    pub fn fingerprint(&self, state: StateId) -> Fingerprint {
        self.fingerprints[state as usize]
    }

    pub fn find(&self, fingerprint: Fingerprint) -> Option<StateId> {
        self.index.find(fingerprint.hash(), |&state| self.fingerprint(state) == fingerprint).copied()
    }

    /// The id of a whole state.
    pub fn intern(&mut self, state: &[i64]) -> StateId {
        let fingerprint = Fingerprint::of(state);
        self.find(fingerprint).unwrap_or_else(|| {
            let base = self.add_base_row(state);
            self.push(fingerprint, base)
        })
    }

    /// The id of the state that `edits` make of `parent`.
    pub fn intern_after(&mut self, parent: StateId, edits: &[Edit]) -> StateId {
        let fingerprint = self.fingerprint(parent).after(edits);
        if let Some(known) = self.find(fingerprint) {
            return known;
        }
        let start = self.patches.len();
        for index in self.patch_starts[parent as usize]..self.patch_starts[parent as usize + 1] {
            let patch = self.patches[index];
            if edits.iter().all(|edit| edit.field != patch.0 as usize) {
                self.patches.push(patch);
            }
        }
        self.patches.extend(edits.iter().map(|edit| (edit.field as u32, edit.to)));
        let mut base = self.base_of[parent as usize];
        if self.patches.len() - start > MAX_PATCHES {
            let mut row = self.base_row(base).to_vec();
            self.patches.drain(start..).for_each(|(field, value)| row[field as usize] = value);
            base = self.add_base_row(&row);
        }
        self.push(fingerprint, base)
    }

    /// Replaces the contents of `out` with a state's integers.
    pub fn read(&self, state: StateId, out: &mut Vec<i64>) {
        let state = state as usize;
        out.clear();
        out.extend_from_slice(self.base_row(self.base_of[state]));
        for &(field, value) in &self.patches[self.patch_starts[state]..self.patch_starts[state + 1]] {
            out[field as usize] = value;
        }
    }

    fn base_row(&self, base: u32) -> &[i64] {
        &self.base_rows[base as usize * self.width..][..self.width]
    }

    fn add_base_row(&mut self, row: &[i64]) -> u32 {
        self.base_rows.extend_from_slice(row);
        (self.base_rows.len() / self.width - 1) as u32
    }

    fn push(&mut self, fingerprint: Fingerprint, base: u32) -> StateId {
        let state = self.len() as StateId;
        self.fingerprints.push(fingerprint);
        self.base_of.push(base);
        self.patch_starts.push(self.patches.len());
        self.index.insert_unique(fingerprint.hash(), state, |&known| self.fingerprints[known as usize].hash());
        state
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;
    use crate::random::Seed;

    #[test]
    fn agrees_with_a_map_of_whole_states() {
        let mut stream = Seed(1).stream();
        let mut table = StateTable::new(10);
        let mut rows = vec![vec![0; 10]];
        let mut ids = HashMap::from([(rows[0].clone(), table.intern(&rows[0]))]);
        for _ in 0..20_000 {
            let parent = stream.below(rows.len());
            let mut row = rows[parent].clone();
            (0..=stream.below(3)).for_each(|_| row[stream.below(10)] = stream.below(3) as i64 - 1);
            let edits: Vec<Edit> = Edit::between(&rows[parent], &row).collect();
            let expected = *ids.entry(row.clone()).or_insert_with(|| {
                rows.push(row.clone());
                rows.len() as StateId - 1
            });
            assert_eq!(table.intern_after(parent as StateId, &edits), expected);
            assert_eq!(table.intern(&row), expected);
            let mut stored = Vec::new();
            table.read(expected, &mut stored);
            assert_eq!(stored, row);
        }
    }
}
