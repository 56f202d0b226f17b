//! Eigenvectors, solutions and whitening for small symmetric matrices, in `f64` and on one thread.

use std::fmt;

use faer::linalg::solvers::{Llt, Solve};
use faer::{Mat, MatRef, Side};
use ndarray::{Array1, Array2, ArrayView2};

/// A ridge of 0 starts here, so that it can grow.
const MIN_RIDGE: f64 = 1e-20;
/// This many powers of ten lead from `MIN_RIDGE` past the largest `f32`.
const RIDGE_ATTEMPTS: i32 = 60;
/// Keeps a covariance of zeros from dividing by zero.
const MIN_VARIANCE: f32 = 1e-8;

/// An eigendecomposition failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NotConverged;

impl fmt::Display for NotConverged {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("the eigendecomposition did not converge")
    }
}

impl std::error::Error for NotConverged {}

/// Eigenvalues from the largest down, and their vectors as columns.
///
/// # Errors
/// If the solver does not converge, or an eigenvalue is not a finite number.
pub fn eigen(matrix: ArrayView2<f32>) -> Result<(Array1<f32>, Array2<f32>), NotConverged> {
    let size = matrix.nrows();
    let increasing = to_f64(matrix).self_adjoint_eigen(Side::Lower).map_err(|_| NotConverged)?;
    let values: Array1<f32> = (0..size).rev().map(|index| increasing.S()[index] as f32).collect();
    if !values.iter().all(|value| value.is_finite()) {
        return Err(NotConverged);
    }
    let vectors = to_f32(increasing.U().reverse_cols());
    Ok((values, vectors))
}

/// `(matrix + ridge * I)⁻¹ * right`.
pub fn solve(matrix: ArrayView2<f32>, ridge: f32, right: ArrayView2<f32>) -> Array2<f32> {
    let solution = cholesky(matrix, ridge).solve(to_f64(right));
    to_f32(solution.as_ref())
}

/// A matrix W with `Wᵀ (matrix + ridge * I) W = I`: the transposed inverse of the Cholesky factor.
pub fn whitener(matrix: ArrayView2<f32>, ridge: f32) -> Array2<f32> {
    let mut inverse = Mat::identity(matrix.nrows(), matrix.nrows());
    cholesky(matrix, ridge).L().solve_lower_triangular_in_place(&mut inverse);
    to_f32(inverse.transpose())
}

/// The whitener of `(1 - shrinkage) * covariance / v + shrinkage * I`, where v is the mean variance.
pub fn shrunk_whitener(covariance: Array2<f32>, shrinkage: f32) -> Array2<f32> {
    let mean_variance = covariance.diag().mean().unwrap_or_default().max(MIN_VARIANCE);
    let scaled = covariance * ((1.0 - shrinkage) / mean_variance);
    whitener(scaled.view(), shrinkage)
}

/// The Cholesky factor of `matrix + ridge * I`. The ridge grows tenfold until rounding no longer makes that indefinite.
fn cholesky(matrix: ArrayView2<f32>, ridge: f32) -> Llt<f64> {
    for attempt in 0..RIDGE_ATTEMPTS {
        let ridge = f64::from(ridge).max(MIN_RIDGE) * 10f64.powi(attempt);
        let mut shifted = to_f64(matrix);
        for index in 0..matrix.nrows() {
            shifted[(index, index)] += ridge;
        }
        if let Ok(factor) = shifted.llt(Side::Lower) {
            return factor;
        }
    }
    panic!("a finite matrix is definite under a large enough ridge")
}

fn to_f64(matrix: ArrayView2<f32>) -> Mat<f64> {
    Mat::from_fn(matrix.nrows(), matrix.ncols(), |row, column| f64::from(matrix[[row, column]]))
}

fn to_f32(matrix: MatRef<f64>) -> Array2<f32> {
    Array2::from_shape_fn((matrix.nrows(), matrix.ncols()), |(row, column)| matrix[(row, column)] as f32)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random_matrix;

    fn is_identity(matrix: Array2<f32>) -> bool {
        (&matrix - Array2::<f32>::eye(matrix.nrows())).iter().all(|error| error.abs() < 1e-3)
    }

    #[test]
    fn solutions_and_whiteners_undo_their_matrix() {
        let root = random_matrix(9, 5, 1);
        let singular = root.dot(&root.t());
        let ridged = &singular + 0.5 * Array2::<f32>::eye(9);
        assert!(is_identity(solve(singular.view(), 0.5, ridged.view())));
        let whitener = whitener(singular.view(), 0.5);
        assert!(is_identity(whitener.t().dot(&ridged).dot(&whitener)));
    }
}
