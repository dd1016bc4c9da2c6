//! The words in which results are told.

use skx_core::{Goal, Verdict};

/// What a lower and a higher mean are called.
pub(crate) fn words_for_means(goal: Option<&Goal>) -> [&'static str; 2] {
    match goal {
        Some(Goal::Lower) => ["better", "worse"],
        Some(Goal::Higher) => ["worse", "better"],
        _ => ["lower", "higher"],
    }
}

/// What a lower and a higher rank are called.
pub(crate) fn words_for_ranks(goal: Option<&Goal>) -> [&'static str; 2] {
    if goal.is_some() { ["better", "worse"] } else { ["lower", "higher"] }
}

/// `None` if no difference is shown.
pub(crate) fn word(verdict: Verdict, [lower, higher]: [&'static str; 2]) -> Option<&'static str> {
    match verdict {
        Verdict::Lower => Some(lower),
        Verdict::Higher => Some(higher),
        Verdict::WithinNoise | Verdict::NotTested => None,
    }
}

/// `a`, `a and b`, `a, b and c`.
pub(crate) fn listed(items: &[impl AsRef<str>]) -> String {
    let items: Vec<&str> = items.iter().map(AsRef::as_ref).collect();
    match items.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => items.concat(),
    }
}

pub(crate) fn p_value(value: f64) -> String {
    if value < 0.001 { "under 0.001".to_owned() } else { format!("{value:.3}") }
}
