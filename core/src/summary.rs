//! Summaries of a list of numbers, for skx's own crates.

/// NaN if there is no value.
pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

/// `None` if there is no value.
pub fn mean_if_any(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values = values.into_iter().peekable();
    values.peek()?;
    Some(mean(values))
}

/// The lowest first.
pub fn sorted(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values
}

/// Of a sorted list that is not empty, by linear interpolation, as in NumPy.
pub fn quantile(sorted: &[f64], share: f64) -> f64 {
    let place = share * (sorted.len() - 1) as f64;
    let (below, above) = (sorted[place.floor() as usize], sorted[place.ceil() as usize]);
    below + (above - below) * place.fract()
}

/// The least of `values` that `percent` of them do not exceed. There must be one.
pub fn nearest_rank(values: impl IntoIterator<Item = f64>, percent: usize) -> f64 {
    let values = sorted(values);
    values[(values.len() * percent).div_ceil(100).max(1) - 1]
}

/// `None` if there is no value.
pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let values = sorted(values);
    (!values.is_empty()).then(|| quantile(&values, 0.5))
}
