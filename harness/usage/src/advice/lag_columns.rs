//! The columns of the Dickey-Fuller regression.
//!
//! Least squares depends only on the columns' products with each other. So columns with a value for each sample can be
//! replaced by short ones with the same products, and a long series then costs little more than one pass for each lag.

use skx_core::summary::mean;

use super::regression::dot;

/// Products keep half the digits of the columns. If a column has less than this share of its square beside the earlier
/// ones, too few are left, and the whole columns are used.
const MIN_PIVOT: f64 = 1e-6;

pub(super) struct LagColumns {
    /// The constant, the level, and then the steps at each lag from 0, which is the target.
    columns: Vec<Vec<f64>>,
    /// How many rows the whole columns have.
    pub rows: usize,
}

impl LagColumns {
    /// `steps` are the differences of `series`. The rows are those that have all `lags`.
    pub fn new(series: &[f64], steps: &[f64], lags: usize) -> Self {
        let (levels, rows) = (&series[lags..steps.len()], steps.len() - lags);
        let centre = mean(levels.iter().copied());
        let (constant, level) = (vec![1.0; rows], Vec::from_iter(levels.iter().map(|level| level - centre)));
        let mut whole = vec![&constant[..], &level[..]];
        whole.extend((0..=lags).map(|lag| &steps[lags - lag..][..rows]));

        // Any two lags that are equally far apart multiply the same steps, but for a few at each end.
        let shared: Vec<f64> =
            (0..=lags).map(|apart| dot(&steps[lags..rows], &steps[lags - apart..rows - apart])).collect();
        let product = |later: usize, earlier: usize| {
            let (a, b) = (whole[later], whole[earlier]);
            let Some(lag) = earlier.checked_sub(2) else { return dot(a, b) };
            let end = rows - lags + lag;
            dot(&a[..lag], &b[..lag]) + shared[later - earlier] + dot(&a[end..], &b[end..])
        };
        let columns =
            cholesky(whole.len(), product).unwrap_or_else(|| whole.iter().map(|column| column.to_vec()).collect());
        Self { columns, rows }
    }

    pub fn constant(&self) -> &[f64] {
        &self.columns[0]
    }

    pub fn level(&self) -> &[f64] {
        &self.columns[1]
    }

    pub fn steps(&self, lag: usize) -> &[f64] {
        &self.columns[2 + lag]
    }
}

/// `count` vectors of that length with these products, or `None` if they are nearly dependent.
fn cholesky(count: usize, product: impl Fn(usize, usize) -> f64) -> Option<Vec<Vec<f64>>> {
    let mut vectors: Vec<Vec<f64>> = Vec::new();
    for later in 0..count {
        let mut new = vec![0.0; count];
        for (earlier, known) in vectors.iter().enumerate() {
            new[earlier] = (product(later, earlier) - dot(&new[..earlier], &known[..earlier])) / known[earlier];
        }
        let square = product(later, later);
        new[later] = Some(square - dot(&new, &new)).filter(|pivot| *pivot > MIN_PIVOT * square)?.sqrt();
        vectors.push(new);
    }
    Some(vectors)
}

#[cfg(test)]
mod tests {
    use skx_core::Seed;

    use super::*;

    #[test]
    fn short_columns_have_the_products_of_the_whole_ones() {
        let mut stream = Seed(1).stream();
        for (count, lags) in [(20, 0), (30, 7), (500, 18)] {
            let series: Vec<f64> = (0..count).map(|time| 1e6 + time as f64 + 9.0 * stream.normal()).collect();
            let steps: Vec<f64> = series.windows(2).map(|pair| pair[1] - pair[0]).collect();
            let centre = mean(series[lags..count - 1].iter().copied());
            let value = |column: usize, row: usize| match column {
                0 => 1.0,
                1 => series[row] - centre,
                _ => steps[row + 2 - column],
            };
            let short = LagColumns::new(&series, &steps, lags).columns;
            for (a, b) in (0..lags + 3).flat_map(|a| (0..=a).map(move |b| (a, b))) {
                let whole: f64 = (lags..count - 1).map(|row| value(a, row) * value(b, row)).sum();
                assert!(short[a].len() == lags + 3 && (dot(&short[a], &short[b]) - whole).abs() < 1e-6, "{a} {b}");
            }
        }
    }
}
