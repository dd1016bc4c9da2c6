//! A measured demand against a measured traffic.
//!
//! Two curves fit a short range of traffic alike: a line, with a part that is there at no traffic, and a power, by which
//! a request gets cheaper as more of them come. The recording weighs the two.

use skx_core::summary::mean;

use crate::load::growth::bent;
use crate::load::swings::Swings;

/// An elasticity is the percent of demand that 1% more traffic needs. Before any recording it is taken to be 1 or less,
/// with this standard deviation, since services differ widely in what they use when idle.
const ELASTICITY_DOUBT: f64 = 0.4;
/// The odds of a line before any recording. Online Boutique's services all go as powers.
const ODDS_OF_LINE: f64 = 0.1;
/// A demand that strays from its curve by more than this share of its mean follows something else, as a nightly batch does.
const MAX_STRAYING: f64 = 1.0;

#[derive(Clone, Copy)]
enum Shape {
    Line,
    Power,
}

/// One shape's demand, as a share of the mean demand, at a share of the mean traffic.
struct Fit {
    shape: Shape,
    elasticity: f64,
    doubt: f64,
    /// What makes its mean over the recording 1.
    scale: f64,
    weight: f64,
}

pub struct Response {
    /// The means of the traffic and the demand.
    traffic: f64,
    demand: f64,
    highest: f64,
    fits: [Fit; 2],
    swings: Swings,
    /// The seconds between two readings.
    pub period: i64,
}

impl Shape {
    fn at(self, traffic: f64, elasticity: f64) -> f64 {
        match self {
            Self::Line => (1.0 + elasticity * (traffic - 1.0)).max(0.0),
            Self::Power => traffic.powf(elasticity),
        }
    }

    /// What gives it a mean of 1 over `shares`, and its errors then.
    fn errors(self, shares: &[(f64, f64)], elasticity: f64) -> (f64, Vec<f64>) {
        let values = Vec::from_iter(shares.iter().map(|(traffic, _)| self.at(*traffic, elasticity)));
        let scale = 1.0 / mean(values.iter().copied());
        (scale, shares.iter().zip(values).map(|((_, demand), value)| demand - scale * value).collect())
    }

    /// The posterior of its elasticity from 0 to 1. The weight is the logarithm of its evidence.
    fn fit(self, shares: &[(f64, f64)], independent: f64) -> Fit {
        let log_density = |elasticity: f64| {
            let square = mean(self.errors(shares, elasticity).1.into_iter().map(|error| error * error)).max(1e-6);
            -(independent * square.ln() + ((1.0 - elasticity) / ELASTICITY_DOUBT).powi(2)) / 2.0
        };
        let tried = Vec::from_iter((0..=50).map(|step| f64::from(step) / 50.0).map(|own| (own, log_density(own))));
        let best = tried.iter().map(|(_, density)| *density).fold(f64::MIN, f64::max);
        let sum =
            |of: &dyn Fn(f64) -> f64| tried.iter().map(|(own, density)| of(*own) * (density - best).exp()).sum::<f64>();
        let total = sum(&|_| 1.0);
        let elasticity = sum(&|own| own) / total;
        let doubt = (sum(&|own| (own - elasticity).powi(2)) / total).sqrt();
        Fit { shape: self, elasticity, doubt, scale: self.errors(shares, elasticity).0, weight: best + total.ln() }
    }
}

impl Response {
    /// From each run's pairs of traffic and demand. `None` if there is none, or the demand did not go with the traffic.
    pub fn fit(runs: &[Vec<(f64, f64)>], period: i64, is_over_time: bool) -> Option<Self> {
        let pairs = || runs.iter().flatten();
        let [traffic, demand] = [mean(pairs().map(|pair| pair.0)), mean(pairs().map(|pair| pair.1))];
        let highest = pairs().map(|pair| pair.0).reduce(f64::max).filter(|highest| *highest > 0.0)?;
        // With only a mean, the recorded swings are those of the traffic, and say nothing of the curve.
        let is_telling = is_over_time && demand > 0.0;
        let shares = if is_telling {
            pairs().map(|pair| (pair.0 / traffic, pair.1 / demand)).collect()
        } else {
            vec![(1.0, 1.0)]
        };
        let errors = Shape::Line.errors(&shares, Shape::Line.fit(&shares, shares.len() as f64).elasticity).1;
        let square = mean(errors.iter().map(|error| error * error));
        if square > MAX_STRAYING.powi(2) {
            return None;
        }
        // A slope is less sure where both the traffic and the errors are alike from one reading to the next.
        let kept = persistence(&errors) * persistence(&Vec::from_iter(shares.iter().map(|(traffic, _)| traffic - 1.0)));
        let independent = shares.len() as f64 * (1.0 - kept) / (1.0 + kept);
        let mut fits = [Shape::Line, Shape::Power].map(|shape| shape.fit(&shares, independent));
        let of_line = 1.0 / (1.0 + (fits[1].weight - fits[0].weight).exp() / ODDS_OF_LINE);
        (fits[0].weight, fits[1].weight) = (of_line, 1.0 - of_line);
        let mut response = Self { traffic, demand, highest, fits, swings: Swings::default(), period };
        if is_telling {
            let expected =
                |run: &Vec<(f64, f64)>| run.iter().map(|pair| (pair.1, response.in_sample(pair.0, 0.0))).collect();
            response.swings = Swings::fit(&Vec::from_iter(runs.iter().map(expected)), period);
        }
        Some(response)
    }

    pub fn swings_at(&self, traffic: f64) -> Swings {
        self.swings.under((traffic / self.traffic).max(1.0), self.period)
    }

    /// In a sample that is `error` standard deviations off the curve. Beyond the recording, the curve may bend.
    pub fn in_sample(&self, traffic: f64, error: f64) -> f64 {
        let share = traffic / self.traffic;
        let of =
            |fit: &Fit| fit.weight * fit.scale * fit.shape.at(share, (fit.elasticity + fit.doubt * error).max(0.0));
        let beyond = (traffic / self.highest).max(1.0);
        self.demand * self.fits.iter().map(of).sum::<f64>() * bent(beyond, error) / beyond
    }
}

/// The correlation of values whose mean is 0 with the next ones, or 0 if that is negative.
fn persistence(values: &[f64]) -> f64 {
    let squares: f64 = values.iter().map(|value| value * value).sum();
    (values.windows(2).map(|pair| pair[0] * pair[1]).sum::<f64>() / squares).max(0.0)
}
