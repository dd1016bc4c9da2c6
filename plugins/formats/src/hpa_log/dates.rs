//! The dates that a shell loop writes above a table, or before each line.

use skx_core::Notes;

use crate::table::read_date;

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

/// A date has no more words than this, and so a longer line has it at its end if at all.
const MAX_WORDS: usize = 8;

/// The date at the end of some words, which a label or a rule such as `=== Time: ... ===` may surround.
pub fn read_time(words: &[&str], notes: &mut Notes) -> Option<i64> {
    let is_rule = |c: char| c.is_whitespace() || "=-#*>|,:".contains(c);
    let mut endings = (words.len().saturating_sub(MAX_WORDS)..words.len()).map(|first| words[first..].join(" "));
    endings.find_map(|ending| read_whole_time(ending.trim_matches(is_rule), notes))
}

/// What `date` prints in English or Korean, ISO 8601, or Unix seconds. A label in square brackets may come first.
fn read_whole_time(line: &str, notes: &mut Notes) -> Option<i64> {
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
