//! The augmented Dickey-Fuller test with a constant, and with its lags chosen by AIC: statsmodels' `adfuller`.

use statrs::distribution::{ContinuousCDF, Normal};

use super::lag_columns::LagColumns;
use super::regression::{DEPENDENT, Regression, dot};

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

    // Every number of lags is tried on the same rows, and each model extends the one before.
    let columns = LagColumns::new(series, &steps, most_lags);
    let mut fit = Regression::new(columns.steps(0));
    fit.add(columns.constant());
    fit.add(columns.level());
    let criteria = (0..=most_lags).map(|lags| {
        if lags > 0 {
            fit.add(columns.steps(lags));
        }
        (lags, columns.rows as f64 * fit.error().ln() + 2.0 * fit.rank() as f64)
    });
    let (lags, _) = criteria.reduce(|best, other| if other.1 < best.1 { other } else { best })?;

    // The level comes last, so that its t-value is what it adds.
    let columns = LagColumns::new(series, &steps, lags);
    let mut fit = Regression::new(columns.steps(0));
    fit.add(columns.constant());
    (1..=lags).for_each(|lag| _ = fit.add(columns.steps(lag)));
    let explained = fit.add(columns.level())?;
    let freedom = columns.rows.checked_sub(fit.rank()).filter(|freedom| *freedom > 0)?;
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
