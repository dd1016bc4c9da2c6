//! Least squares, one column at a time.

/// A column that keeps less than this share of its length beside the earlier ones adds nothing to them.
pub(super) const DEPENDENT: f64 = 1e-10;

/// It keeps several sums, so that an addition need not wait for the one before.
pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a_blocks, a_rest), (b_blocks, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let mut sums = [a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum(), 0.0, 0.0, 0.0];
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        sums = [sums[0] + a[0] * b[0], sums[1] + a[1] * b[1], sums[2] + a[2] * b[2], sums[3] + a[3] * b[3]];
    }
    sums.iter().sum()
}

/// Least squares by Gram-Schmidt. Unlike a library's QR, it gives the error after each column, and can skip a column
/// that depends on the others, as the lags of a series that is mostly flat do.
pub(super) struct Regression {
    basis: Vec<Vec<f64>>,
    residual: Vec<f64>,
}

impl Regression {
    pub fn new(target: &[f64]) -> Self {
        Self { basis: Vec::new(), residual: target.to_vec() }
    }

    /// How many columns have added something.
    pub fn rank(&self) -> usize {
        self.basis.len()
    }

    /// Gives the target's length along what is new in the column, if anything is.
    pub fn add(&mut self, column: &[f64]) -> Option<f64> {
        let mut new = column.to_vec();
        // The second pass removes what rounding left of the first.
        self.basis.iter().chain(&self.basis).for_each(|known| _ = remove_along(&mut new, known));
        let length = Some(dot(&new, &new).sqrt()).filter(|length| *length > DEPENDENT * dot(column, column).sqrt())?;
        new.iter_mut().for_each(|value| *value /= length);
        let along = remove_along(&mut self.residual, &new);
        self.basis.push(new);
        Some(along)
    }

    pub fn error(&self) -> f64 {
        dot(&self.residual, &self.residual)
    }
}

fn remove_along(vector: &mut [f64], unit: &[f64]) -> f64 {
    let along = dot(vector, unit);
    vector.iter_mut().zip(unit).for_each(|(value, direction)| *value -= along * direction);
    along
}
