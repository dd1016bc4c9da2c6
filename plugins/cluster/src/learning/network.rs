//! A small multilayer perceptron. Training works on batches, as matrices. A placement asks about one row at a time,
//! which plain loops answer faster.

use ndarray::{Array2, ArrayView2, Axis};
use serde::{Deserialize, Serialize};
use skx_core::Stream;

/// The units of a hidden layer. Saved placements have this width, so it cannot change.
const WIDTH: usize = 32;

/// Two hidden layers of ReLUs, and one output.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<Vec<f32>>", into = "Vec<Vec<f32>>")]
pub(crate) struct Network {
    /// For each layer its weights, a row for each input, and then its biases.
    parts: Vec<Vec<f32>>,
}

fn shapes(inputs: usize) -> [(usize, usize); 6] {
    [(inputs, WIDTH), (1, WIDTH), (WIDTH, WIDTH), (1, WIDTH), (WIDTH, 1), (1, 1)]
}

impl TryFrom<Vec<Vec<f32>>> for Network {
    type Error = String;

    fn try_from(parts: Vec<Vec<f32>>) -> Result<Self, String> {
        let sizes = shapes(parts.first().map_or(0, Vec::len) / WIDTH).map(|(rows, columns)| rows * columns);
        if parts.iter().map(Vec::len).eq(sizes) && parts.iter().flatten().all(|weight| weight.is_finite()) {
            Ok(Self { parts })
        } else {
            Err("these are not the weights that `skx train` wrote".to_owned())
        }
    }
}

impl From<Network> for Vec<Vec<f32>> {
    fn from(network: Network) -> Self {
        network.parts
    }
}

impl Network {
    /// He's uniform weights, but for the last layer, so that every value starts at 0.
    pub fn new(inputs: usize, stream: &mut Stream) -> Self {
        let part = |(index, (rows, columns)): (usize, (usize, usize))| {
            let bound = if index == 0 || index == 2 { (6.0 / rows as f64).sqrt() } else { 0.0 };
            (0..rows * columns).map(|_| (bound * (2.0 * stream.uniform() - 1.0)) as f32).collect()
        };
        Self { parts: shapes(inputs).into_iter().enumerate().map(part).collect() }
    }

    pub fn inputs(&self) -> usize {
        self.parts[0].len() / WIDTH
    }

    pub fn value(&self, features: &[f32]) -> f32 {
        let layer = |inputs: &[f32], weights: &[f32], biases: &[f32]| {
            let mut sums = [0.0; WIDTH];
            sums.copy_from_slice(biases);
            for (input, row) in inputs.iter().zip(weights.as_chunks::<WIDTH>().0).filter(|(input, _)| **input != 0.0) {
                (0..WIDTH).for_each(|unit| sums[unit] += input * row[unit]);
            }
            sums.map(|sum| sum.max(0.0))
        };
        let hidden = layer(&layer(features, &self.parts[0], &self.parts[1]), &self.parts[2], &self.parts[3]);
        hidden.iter().zip(&self.parts[4]).map(|(unit, weight)| unit * weight).sum::<f32>() + self.parts[5][0]
    }
}

/// How slowly Adam forgets the gradient and its square, and its guard against dividing by 0: the defaults of Kingma
/// and Ba, "Adam: a method for stochastic optimization", ICLR 2015.
const MEAN_DECAY: f32 = 0.9;
const SQUARE_DECAY: f32 = 0.999;
const EPSILON: f32 = 1e-8;

/// A network while Adam fits it. Each list has a matrix for each of the network's parts.
pub(super) struct Fitting {
    parameters: Vec<Array2<f32>>,
    mean_gradients: Vec<Array2<f32>>,
    mean_squares: Vec<Array2<f32>>,
    steps: i32,
}

impl Fitting {
    pub fn new(network: &Network) -> Self {
        let shapes = shapes(network.inputs());
        let parameters = network.parts.iter().zip(shapes).map(|(part, shape)| matrix(part, shape)).collect();
        let zeros = Vec::from(shapes.map(Array2::zeros));
        Self { parameters, mean_gradients: zeros.clone(), mean_squares: zeros, steps: 0 }
    }

    /// The gradient of the mean squared error, by backpropagation.
    fn gradients(&self, features: &[f32], targets: &[f32]) -> Vec<Array2<f32>> {
        let rows = targets.len();
        let layer =
            |inputs: ArrayView2<'_, f32>, at: usize| inputs.dot(&self.parameters[at]) + &self.parameters[at + 1];
        let relu = |sum: f32| sum.max(0.0);
        let inputs = matrix(features, (rows, features.len() / rows));
        let first = layer(inputs.view(), 0).mapv_into(relu);
        let second = layer(first.view(), 2).mapv_into(relu);

        // How the error changes with each sum of the current layer, from the last layer to the first.
        let mut slopes = (layer(second.view(), 4) - &matrix(targets, (rows, 1))) * (2.0 / rows as f32);
        let mut gradients = Vec::new();
        for (at, below) in [(4, &second), (2, &first), (0, &inputs)] {
            gradients.push(slopes.sum_axis(Axis(0)).insert_axis(Axis(0)));
            gradients.push(below.t().dot(&slopes));
            if at > 0 {
                slopes = slopes.dot(&self.parameters[at].t()) * &below.mapv(|unit| f32::from(unit > 0.0));
            }
        }
        gradients.reverse();
        gradients
    }

    /// One step down the mean squared error. `features` has a row for each target.
    pub fn step(&mut self, features: &[f32], targets: &[f32], rate: f64) {
        self.steps += 1;
        // The running means start at 0, and these undo that bias.
        let (mean_scale, square_scale) = (1.0 - MEAN_DECAY.powi(self.steps), 1.0 - SQUARE_DECAY.powi(self.steps));
        for (part, gradients) in self.gradients(features, targets).iter().enumerate() {
            let moments = self.mean_gradients[part].iter_mut().zip(&mut self.mean_squares[part]);
            for ((weight, gradient), (mean, square)) in self.parameters[part].iter_mut().zip(gradients).zip(moments) {
                *mean = MEAN_DECAY * *mean + (1.0 - MEAN_DECAY) * gradient;
                *square = SQUARE_DECAY * *square + (1.0 - SQUARE_DECAY) * gradient * gradient;
                *weight -= rate as f32 * (*mean / mean_scale) / ((*square / square_scale).sqrt() + EPSILON);
            }
        }
    }

    pub fn network(&self) -> Network {
        Network { parts: self.parameters.iter().map(|part| part.iter().copied().collect()).collect() }
    }
}

fn matrix(values: &[f32], (rows, columns): (usize, usize)) -> Array2<f32> {
    Array2::from_shape_fn((rows, columns), |(row, column)| values[row * columns + column])
}

#[cfg(test)]
mod tests {
    use skx_core::Seed;

    use super::*;

    const FEATURES: [f32; 8] = [0.0, 0.0, 0.0, 1.0, 1.0, 0.0, 1.0, 1.0];
    const EXCLUSIVE_OR: [f32; 4] = [0.0, 1.0, 1.0, 0.0];

    #[test]
    fn it_learns_a_curve() {
        let mut fitting = Fitting::new(&Network::new(2, &mut Seed(1).stream()));
        (0..300).for_each(|_| fitting.step(&FEATURES, &EXCLUSIVE_OR, 0.01));
        for (row, wanted) in FEATURES.chunks(2).zip(EXCLUSIVE_OR) {
            assert!((fitting.network().value(row) - wanted).abs() < 0.02, "{row:?}");
        }
    }

    #[test]
    fn the_gradient_is_that_of_finite_differences() {
        let mut stream = Seed(2).stream();
        let mut network = Network::new(2, &mut stream);
        network.parts.iter_mut().flatten().for_each(|weight| *weight = (stream.uniform() - 0.5) as f32 * 0.6);
        let gradients = Fitting::new(&network).gradients(&FEATURES, &EXCLUSIVE_OR);
        let error_after = |part: usize, index: usize, nudge: f32| {
            let mut nudged = network.clone();
            nudged.parts[part][index] += nudge;
            FEATURES.chunks(2).zip(EXCLUSIVE_OR).map(|(row, wanted)| (nudged.value(row) - wanted).powi(2)).sum::<f32>()
                / 4.0
        };
        for (part, gradients) in gradients.iter().enumerate() {
            assert!(gradients.iter().any(|gradient| gradient.abs() > 0.02), "part {part} would pass as all zeros");
            for (index, gradient) in gradients.iter().enumerate() {
                let slope = (error_after(part, index, 2e-4) - error_after(part, index, -2e-4)) / 4e-4;
                assert!((slope - gradient).abs() < 2e-3, "part {part}, weight {index}: {slope} and {gradient}");
            }
        }
    }
}
