//! How numbers are rounded for people.

fn decimals_for(value: f64) -> usize {
    match value.abs() {
        100.0.. => 0,
        10.0.. => 1,
        _ => 3,
    }
}

fn rounded(value: f64, decimals: usize) -> String {
    let text = format!("{value:.decimals$}");
    // A small negative number is 0, not -0.
    if text.bytes().all(|byte| b"-0.".contains(&byte)) { text.replace('-', "") } else { text }
}

/// Three decimals for a small number, and fewer for a large one.
pub fn plain_number(value: f64) -> String {
    rounded(value, decimals_for(value))
}

/// `0.412 [0.381, 0.450]`, or the mean alone if it does not vary.
pub(crate) fn with_ends(mean: f64, interval: (f64, f64)) -> String {
    let (mean, ends) = mean_and_ends(mean, interval);
    if ends.is_empty() { mean } else { format!("{mean} {ends}") }
}

/// The two parts of that.
pub(crate) fn mean_and_ends(mean: f64, (low, high): (f64, f64)) -> (String, String) {
    let [low_text, high_text] = [low, high].map(|end| rounded(end, decimals_for(mean)));
    if low == high {
        (with_margin(mean, 0.0), String::new())
    } else {
        (plain_number(mean), format!("[{low_text}, {high_text}]"))
    }
}

/// `0.412 ± 0.031`, or the mean alone if it does not vary.
pub(crate) fn with_margin(mean: f64, margin: f64) -> String {
    match margin {
        0.0 if mean.fract() == 0.0 && mean.abs() != 1.0 => rounded(mean, 0),
        0.0 => plain_number(mean),
        _ => format!("{} ± {}", plain_number(mean), rounded(margin, decimals_for(mean))),
    }
}
