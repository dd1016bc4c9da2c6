//! The augmented Dickey-Fuller test with a constant, and with its lags chosen by AIC: statsmodels' `adfuller`.

use statrs::distribution::{ContinuousCDF, Normal};

/// A column that keeps less than this share of its length beside the earlier ones adds nothing to them.
const DEPENDENT: f64 = 1e-10;

pub(super) struct Test {
    pub statistic: f64,
    pub p_value: f64,
    pub lags: usize,
}

/// `None` if the series follows its own past exactly, so that there is no error to test against.
pub(super) fn test(series: &[f64]) -> Option<Test> {
    let count = series.len();
    let most_lags = ((12.0 * (count as f64 / 100.0).powf(0.25)).ceil() as usize).min((count / 2).checked_sub(2)?);
    let steps: Vec<f64> = series.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let lagged = |first: usize, lag: usize| &steps[first - lag..steps.len() - lag];

    // Every number of lags is tried on the same rows, and each model extends the one before.
    let mut fit = Regression::new(&steps[most_lags..]);
    fit.add(&series[most_lags..count - 1]);
    let criteria = (0..=most_lags).map(|lags| {
        if lags > 0 {
            fit.add(lagged(most_lags, lags));
        }
        (lags, fit.residual.len() as f64 * fit.error().ln() + 2.0 * fit.basis.len() as f64)
    });
    let (lags, _) = criteria.reduce(|best, other| if other.1 < best.1 { other } else { best })?;

    // The level comes last, so that its t-value is what it adds.
    let mut fit = Regression::new(&steps[lags..]);
    (1..=lags).for_each(|lag| _ = fit.add(lagged(lags, lag)));
    let explained = fit.add(&series[lags..count - 1])?;
    let freedom = fit.residual.len().checked_sub(fit.basis.len()).filter(|freedom| *freedom > 0)?;
    let statistic = explained / (fit.error() / freedom as f64).sqrt();
    (fit.error() > DEPENDENT.powi(2) * dot(&steps, &steps)).then(|| Test {
        statistic,
        p_value: p_value(statistic),
        lags,
    })
}

/// The approximation of MacKinnon (1994) for one series and a constant.
fn p_value(statistic: f64) -> f64 {
    let coefficients: &[f64] = match statistic {
        2.74.. => return 1.0,
        ..-18.83 => return 0.0,
        ..=-1.61 => &[2.1659, 1.4412, 0.038269],
        _ => &[1.7339, 0.93202, -0.12745, -0.010368],
    };
    Normal::standard().cdf(coefficients.iter().rfold(0.0, |sum, coefficient| sum * statistic + coefficient))
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Least squares by Gram-Schmidt. Unlike a library's QR, it gives the error after each column, and can skip a column
/// that depends on the others, as the lags of a series that is mostly flat do.
struct Regression {
    basis: Vec<Vec<f64>>,
    residual: Vec<f64>,
}

impl Regression {
    /// With only a constant.
    fn new(target: &[f64]) -> Self {
        let mut fit = Self { basis: Vec::new(), residual: target.to_vec() };
        fit.add(&vec![1.0; target.len()]);
        fit
    }

    /// Gives the target's length along what is new in the column, if anything is.
    fn add(&mut self, column: &[f64]) -> Option<f64> {
        let mut new = column.to_vec();
        // The second pass removes what rounding left of the first.
        self.basis.iter().chain(&self.basis).for_each(|known| _ = remove_along(&mut new, known));
        let length = Some(dot(&new, &new).sqrt()).filter(|length| *length > DEPENDENT * dot(column, column).sqrt())?;
        new.iter_mut().for_each(|value| *value /= length);
        let along = remove_along(&mut self.residual, &new);
        self.basis.push(new);
        Some(along)
    }

    fn error(&self) -> f64 {
        dot(&self.residual, &self.residual)
    }
}

fn remove_along(vector: &mut [f64], unit: &[f64]) -> f64 {
    let along = dot(vector, unit);
    vector.iter_mut().zip(unit).for_each(|(value, direction)| *value -= along * direction);
    along
}
