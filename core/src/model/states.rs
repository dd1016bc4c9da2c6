//! Gives each distinct state a `u32`, and stores it as a change to its parent.

use hashbrown::{DefaultHashBuilder, HashTable};
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::model::{ActionList, Edit};
use crate::random::scramble;

/// A state's place in its [`StateTable`].
pub(crate) type StateId = u32;

/// The most changes that are applied to read a state. Narrow states are quicker to copy, and get fewer.
const MAX_HOPS: usize = 16;
/// Marks a link to a whole row.
const WHOLE: u32 = u32::MAX;
/// At most about 1% of the unknown states then pass the filter.
const STATES_A_WORD: usize = 5;

/// The fields that a change sets, with their values.
type Change = SmallVec<[(u32, i64); 1]>;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Link {
    /// A state, or an index of a whole row if `change` is [`WHOLE`].
    parent: u32,
    change: u32,
}

/// Each state's integers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct StateTable {
    width: usize,
    links: Vec<Link>,
    /// `width` integers each.
    whole_rows: Vec<i64>,
    changes: IndexSet<Change, DefaultHashBuilder>,
}

impl StateTable {
    pub fn len(&self) -> usize {
        self.links.len()
    }

    /// Replaces the contents of `out` with a state's integers.
    pub fn read(&self, state: StateId, out: &mut Vec<i64>) {
        let Link { parent, change } = self.links[state as usize];
        if change == WHOLE {
            out.clear();
            out.extend_from_slice(&self.whole_rows[parent as usize * self.width..][..self.width]);
        } else {
            self.read(parent, out);
            self.changes[change as usize].iter().for_each(|&(field, value)| out[field as usize] = value);
        }
    }

    fn whole(&mut self, row: &[i64]) -> Link {
        self.whole_rows.extend_from_slice(row);
        Link { parent: (self.whole_rows.len() / self.width - 1) as u32, change: WHOLE }
    }

    fn link_after(&mut self, parent: StateId, edits: &[Edit]) -> Link {
        let max_hops = MAX_HOPS.min(self.width / 8);
        let ancestors = std::iter::successors(Some(self.links[parent as usize]), |link| {
            (link.change != WHOLE).then(|| self.links[link.parent as usize])
        });
        if ancestors.count() > max_hops {
            let mut row = Vec::new();
            self.read(parent, &mut row);
            if max_hops == 0 {
                edits.iter().for_each(|edit| row[edit.field] = edit.to);
                return self.whole(&row);
            }
            // It is the parent that becomes whole, so that its other children need no row each.
            self.links[parent as usize] = self.whole(&row);
        }
        let change = self.changes.insert_full(edits.iter().map(|edit| (edit.field as u32, edit.to)).collect()).0;
        Link { parent, change: change as u32 }
    }
}

/// One of two hashes of a field's value. A state's fingerprint is their two sums over its fields, so an edit updates it
/// without a look at the rest. Equal fingerprints count as equal states: among 10^9 states the chance of any collision
/// is about 10^-21.
#[inline]
fn term(half: usize, field: usize, value: i64) -> u64 {
    let salt = (field as u64 + 1).wrapping_mul([0xd6e8_feb8_6659_fd93, 0xa076_1d64_78bd_642f][half]);
    scramble(salt ^ salt >> 29 ^ (value as u64).rotate_left(32 * half as u32))
}

#[inline(always)]
fn half_after(half: usize, sum: u64, edits: &[Edit]) -> u64 {
    let change = |edit: &Edit| term(half, edit.field, edit.to).wrapping_sub(term(half, edit.field, edit.from));
    match edits {
        [only] => sum.wrapping_add(change(only)),
        _ => edits.iter().fold(sum, |sum, edit| sum.wrapping_add(change(edit))),
    }
}

/// `words` is a power of 2.
#[inline]
fn filter_bits(hash: u64, words: usize) -> (usize, u64) {
    ((hash >> 18) as usize & (words - 1), 1 << (hash & 63) | 1 << (hash >> 6 & 63) | 1 << (hash >> 12 & 63))
}

/// A [`StateTable`] that can still grow, and find its states.
#[derive(Debug)]
pub(crate) struct StateIndex {
    pub table: StateTable,
    ids: HashTable<StateId>,
    fingerprints: Vec<[u64; 2]>,
    /// A Bloom filter with three bits of one word for each state. It is small enough to stay in a cache.
    filter: Vec<u64>,
}

impl StateIndex {
    pub fn new(width: usize) -> Self {
        let table = StateTable { width, links: Vec::new(), whole_rows: Vec::new(), changes: IndexSet::default() };
        Self { table, ids: HashTable::new(), fingerprints: Vec::new(), filter: vec![0] }
    }

    /// For each action, the state that it makes of `parent`, if that is known. Most are not. The filter is asked about
    /// all of them first, with no branch between, so that its waits for memory overlap.
    pub fn find_after(&self, parent: StateId, actions: &ActionList, out: &mut Vec<Option<StateId>>) {
        let [first, second] = self.fingerprints[parent as usize];
        out.clear();
        out.extend(actions.iter().map(|edits| {
            let (word, bits) = filter_bits(half_after(0, first, edits), self.filter.len());
            (self.filter[word] & bits == bits).then_some(0)
        }));
        for (action, found) in out.iter_mut().enumerate().filter(|(_, found)| found.is_some()) {
            *found = self.find([half_after(0, first, actions.get(action)), half_after(1, second, actions.get(action))]);
        }
    }

    #[inline]
    fn find(&self, fingerprint: [u64; 2]) -> Option<StateId> {
        self.ids.find(fingerprint[0], |&known| self.fingerprints[known as usize] == fingerprint).copied()
    }

    /// The id of a whole state.
    pub fn intern(&mut self, state: &[i64]) -> StateId {
        let sum = |half| {
            state.iter().enumerate().fold(0u64, |sum, (field, &value)| sum.wrapping_add(term(half, field, value)))
        };
        let fingerprint = [sum(0), sum(1)];
        self.find(fingerprint).unwrap_or_else(|| {
            let link = self.table.whole(state);
            self.push(fingerprint, link)
        })
    }

    /// The id of the state that `edits` make of `parent`.
    pub fn intern_after(&mut self, parent: StateId, edits: &[Edit]) -> StateId {
        let fingerprint = [0, 1].map(|half| half_after(half, self.fingerprints[parent as usize][half], edits));
        self.find(fingerprint).unwrap_or_else(|| {
            let link = self.table.link_after(parent, edits);
            self.push(fingerprint, link)
        })
    }

    fn push(&mut self, fingerprint: [u64; 2], link: Link) -> StateId {
        let state = self.table.len() as StateId;
        self.fingerprints.push(fingerprint);
        self.table.links.push(link);
        let is_full = self.fingerprints.len() > STATES_A_WORD * self.filter.len();
        if is_full {
            self.filter = vec![0; 2 * self.filter.len()];
        }
        for [first, _] in &self.fingerprints[if is_full { 0 } else { state as usize }..] {
            let (word, bits) = filter_bits(*first, self.filter.len());
            self.filter[word] |= bits;
        }
        self.ids.insert_unique(fingerprint[0], state, |&known| self.fingerprints[known as usize][0]);
        state
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;
    use crate::random::Seed;

    /// The widths take each way of storing a state. Only ten fields vary, so that states come again.
    #[test]
    fn agrees_with_a_map_of_whole_states() {
        for width in [7, 10, 30, 200] {
            let (mut stream, mut index, mut rows) = (Seed(1).stream(), StateIndex::new(width), vec![vec![0; width]]);
            let mut ids = HashMap::from([(rows[0].clone(), index.intern(&rows[0]))]);
            for _ in 0..20_000 {
                let parent = rows.len() - 1 - stream.below(rows.len().min(50));
                let mut row = rows[parent].clone();
                (0..=stream.below(3)).for_each(|_| row[stream.below(width.min(10))] = stream.below(3) as i64 - 1);
                let edits: Vec<Edit> = Edit::between(&rows[parent], &row).collect();
                let (mut actions, mut found) = (ActionList::default(), Vec::new());
                actions.push(&edits);
                index.find_after(parent as StateId, &actions, &mut found);
                assert_eq!(found, [ids.get(&row).copied()]);
                let expected = *ids.entry(row.clone()).or_insert_with(|| {
                    rows.push(row.clone());
                    rows.len() as StateId - 1
                });
                assert_eq!([index.intern_after(parent as StateId, &edits), index.intern(&row)], [expected; 2]);
            }
            let mut stored = Vec::new();
            for (row, state) in rows.iter().zip(0..) {
                index.table.read(state, &mut stored);
                assert_eq!(stored, *row);
            }
        }
    }
}
