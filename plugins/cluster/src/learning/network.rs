//! A small multilayer perceptron. candle trains it; a copy of its weights answers, since one row at a time is all that
//! a placement asks, and a tensor library's overhead would be most of the work.

use candle_core::{Device, Tensor, Var};
use candle_nn::{AdamW, Optimizer, ParamsAdamW};
use serde::{Deserialize, Serialize};
use skx_core::{Error, Result, Stream};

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

/// A network while Adam fits it.
pub(super) struct Fitting {
    variables: Vec<Var>,
    optimizer: AdamW,
}

fn failed(error: candle_core::Error) -> Error {
    Error::plugin("learned", error)
}

impl Fitting {
    pub fn new(network: &Network) -> Result<Self> {
        let variable = |(part, shape): (&Vec<f32>, (usize, usize))| Var::from_slice(part, shape, &Device::Cpu);
        let variables = network.parts.iter().zip(shapes(network.inputs())).map(variable);
        let variables: Vec<Var> = variables.collect::<Result<_, _>>().map_err(failed)?;
        let settings = ParamsAdamW { weight_decay: 0.0, ..ParamsAdamW::default() };
        Ok(Self { optimizer: AdamW::new(variables.clone(), settings).map_err(failed)?, variables })
    }

    fn values(&self, features: &[f32], rows: usize) -> candle_core::Result<Tensor> {
        let layer =
            |inputs: Tensor, at: usize| inputs.matmul(&self.variables[at])?.broadcast_add(&self.variables[at + 1]);
        let inputs = Tensor::from_slice(features, (rows, features.len() / rows), &Device::Cpu)?;
        layer(layer(layer(inputs, 0)?.relu()?, 2)?.relu()?, 4)
    }

    /// One step down the mean squared error. `features` has a row for each target.
    pub fn step(&mut self, features: &[f32], targets: &[f32], rate: f64) -> Result<()> {
        let wanted = Tensor::from_slice(targets, (targets.len(), 1), &Device::Cpu).map_err(failed)?;
        let loss = self.values(features, targets.len()).and_then(|values| candle_nn::loss::mse(&values, &wanted));
        self.optimizer.set_learning_rate(rate);
        self.optimizer.backward_step(&loss.map_err(failed)?).map_err(failed)
    }

    pub fn network(&self) -> Result<Network> {
        let parts = self.variables.iter().map(|variable| variable.flatten_all()?.to_vec1());
        Ok(Network { parts: parts.collect::<Result<_, _>>().map_err(failed)? })
    }
}

#[cfg(test)]
mod tests {
    use skx_core::Seed;

    use super::*;

    #[test]
    fn it_learns_a_curve_and_its_copy_answers_as_candle_does() {
        let mut fitting = Fitting::new(&Network::new(2, &mut Seed(1).stream())).unwrap();
        let features = [0.0, 0.0, 0.0, 1.0, 1.0, 0.0, 1.0, 1.0];
        let exclusive_or = [0.0, 1.0, 1.0, 0.0];
        (0..300).for_each(|_| fitting.step(&features, &exclusive_or, 0.01).unwrap());
        let by_candle: Vec<f32> = fitting.values(&features, 4).unwrap().flatten_all().unwrap().to_vec1().unwrap();
        for ((row, candle), wanted) in features.chunks(2).zip(by_candle).zip(exclusive_or) {
            let own = fitting.network().unwrap().value(row);
            assert!((own - candle).abs() < 1e-5 && (own - wanted).abs() < 0.02, "{own} {candle} {wanted}");
        }
    }
}
