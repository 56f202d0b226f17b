//! Principal components by randomised subspace iteration (Halko, Martinsson and Tropp, 2011).

use ndarray::{Array1, Array2, ArrayView2, Axis, s};

use super::symmetric::{NotConverged, eigen, whitener};
use crate::dense::product;

/// Directions that are followed beyond those wanted, which makes the wanted ones converge sooner.
const OVERSAMPLING: usize = 12;
const SUBSPACE_ITERATIONS: usize = 3;
/// About the precision of `f32`: a variance below this fraction of a larger one is rounding noise.
const NOISE: f32 = 1e-7;

/// The mean row, summed in `f64`.
pub fn mean_row(rows: ArrayView2<f32>) -> Array1<f32> {
    let sums = rows.fold_axis(Axis(0), 0.0, |sum, &value| sum + f64::from(value));
    let count = rows.nrows().max(1) as f64;
    sums.mapv(|sum| (sum / count) as f32)
}

/// The `count` directions, as columns, along which centred `rows` vary most: fewer if the rows span fewer.
///
/// # Errors
/// If their covariance cannot be decomposed.
pub fn principal_axes(rows: ArrayView2<f32>, count: usize) -> Result<Array2<f32>, NotConverged> {
    let size = count + OVERSAMPLING;
    let basis = if rows.ncols() > size { leading_subspace(rows, size) } else { Array2::eye(rows.ncols()) };

    // Within the basis, the covariance is small enough to decompose exactly.
    let scores = product(rows, basis.view());
    let (variances, rotation) = eigen(gram(scores.view()).view())?;
    let kept = variances.iter().take(count).take_while(|&&variance| variance > NOISE * variances[0]).count();
    Ok(product(basis.view(), rotation.slice(s![.., ..kept])))
}

/// `size` orthonormal columns that nearly span the leading directions of `rows`, from a fixed random start.
fn leading_subspace(rows: ArrayView2<f32>, size: usize) -> Array2<f32> {
    let basis_from = |scores: Array2<f32>| orthonormalized(product(rows.t(), scores.view()).view());
    let mut random = fastrand::Rng::with_seed(0);
    let mut basis = basis_from(Array2::from_shape_simple_fn((rows.nrows(), size), || random.f32() - 0.5));
    for _ in 1..SUBSPACE_ITERATIONS {
        basis = basis_from(product(rows, basis.view()));
    }
    basis
}

/// Orthonormal columns with the same span, by Cholesky QR.
fn orthonormalized(columns: ArrayView2<f32>) -> Array2<f32> {
    let gram = gram(columns);
    let ridge = NOISE * gram.diag().sum();
    product(columns, whitener(gram.view(), ridge).view())
}

/// `matrixᵀ * matrix`.
fn gram(matrix: ArrayView2<f32>) -> Array2<f32> {
    product(matrix.t(), matrix)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random_matrix;

    #[test]
    fn principal_axes_are_the_stretched_ones() {
        let mut stretch = Array1::<f32>::ones(60);
        stretch[7] = 30.0;
        stretch[40] = 10.0;
        let rows = random_matrix(2000, 60, 1) * stretch;
        let axes = principal_axes(rows.view(), 2).unwrap();
        assert!(axes[[7, 0]].abs() > 0.99);
        assert!(axes[[40, 1]].abs() > 0.99);
        let from_orthonormal = axes.t().dot(&axes) - Array2::<f32>::eye(2);
        assert!(from_orthonormal.iter().all(|error| error.abs() < 1e-3));
    }

    #[test]
    fn a_covariance_that_overflows_is_an_error_and_one_of_zeros_is_not() {
        for columns in [1, 5] {
            let huge = random_matrix(20, columns, 1) * 1e30;
            assert_eq!(principal_axes(huge.view(), 2), Err(NotConverged));
        }
        for columns in [1, 5, 60, 300] {
            assert_eq!(principal_axes(Array2::zeros((20, columns)).view(), 256).unwrap().ncols(), 0);
        }
    }
}
