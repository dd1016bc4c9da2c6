//! Turns the names in a file into names that Kubernetes accepts.

use std::collections::{BTreeSet, HashMap, HashSet};

use skx_core::Notes;

/// The longest name that every kind, and SimKube's prefixed namespace, can have.
const MAX_NAME: usize = 52;

fn respelled(text: &str) -> String {
    let stem: String =
        text.to_lowercase().chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).take(MAX_NAME).collect();
    Some(stem.trim_matches('-')).filter(|stem| !stem.is_empty()).unwrap_or("unnamed").to_owned()
}

/// A distinct name for each distinct text. A text that is a good name already keeps it.
pub fn kubernetes_names<'a>(texts: impl Iterator<Item = &'a String>, notes: &mut Notes) -> HashMap<String, String> {
    let mut texts: Vec<_> = BTreeSet::from_iter(texts).into_iter().map(|text| (text, respelled(text))).collect();
    texts.sort_by_key(|(text, stem)| *text != stem);
    // For each stem, the last number that it was given.
    let (mut taken, mut numbers) = (HashSet::new(), HashMap::new());
    let mut names = HashMap::new();
    for (text, stem) in texts {
        let mut name = stem.clone();
        while !taken.insert(name.clone()) {
            let short = stem[..stem.len().min(MAX_NAME - 8)].trim_end_matches('-');
            let number = numbers.entry(short.to_owned()).or_insert(1);
            *number += 1;
            name = format!("{short}-{number}");
        }
        if name != stem {
            notes.count("names that Kubernetes would spell alike are numbered and kept apart", || {
                format!("`{text}` as `{name}`")
            });
        } else if name != *text {
            notes.count("names are respelled for Kubernetes", || format!("`{text}` as `{name}`"));
        }
        names.insert(text.clone(), name);
    }
    names
}
