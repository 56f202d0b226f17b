//! Factorisations of small symmetric matrices, in `f64` and on one thread, and what is built from them.

use faer::linalg::solvers::Solve;
use faer::{Mat, Side};
use ndarray::{Array1, Array2, ArrayView2, Axis, s};

use super::dense::product;

fn widened(matrix: ArrayView2<f32>) -> Mat<f64> {
    Mat::from_fn(matrix.nrows(), matrix.ncols(), |row, column| f64::from(matrix[[row, column]]))
}

fn narrowed(matrix: faer::MatRef<f64>) -> Array2<f32> {
    Array2::from_shape_fn((matrix.nrows(), matrix.ncols()), |(row, column)| matrix[(row, column)] as f32)
}

/// Eigenvalues from the largest down, and their vectors as columns.
pub fn eigen(matrix: ArrayView2<f32>) -> (Array1<f32>, Array2<f32>) {
    let size = matrix.nrows();
    let Ok(found) = widened(matrix).self_adjoint_eigen(Side::Lower) else {
        return (matrix.diag().to_owned(), Array2::eye(size));
    };
    let values = (0..size).rev().map(|index| found.S()[index] as f32).collect();
    (values, narrowed(found.U().reverse_cols()))
}

/// The Cholesky factor of `matrix + ridge * I`. The ridge grows until rounding no longer makes that indefinite.
fn cholesky(matrix: ArrayView2<f32>, ridge: f32) -> faer::linalg::solvers::Llt<f64> {
    let attempt = |ridge: f64| {
        let mut shifted = widened(matrix);
        (0..matrix.nrows()).for_each(|index| shifted[(index, index)] += ridge);
        shifted.llt(Side::Lower).ok()
    };
    let mut ridges = (0..60).map(|power| f64::from(ridge).max(1e-20) * 10f64.powi(power));
    ridges.find_map(attempt).expect("a finite matrix is definite under a large enough ridge")
}

/// `(matrix + ridge * I)^-1 * right`.
pub fn solve(matrix: ArrayView2<f32>, ridge: f32, right: ArrayView2<f32>) -> Array2<f32> {
    narrowed(cholesky(matrix, ridge).solve(widened(right)).as_ref())
}

/// A matrix W with `W^T (matrix + ridge * I) W = I`.
pub fn whitener(matrix: ArrayView2<f32>, ridge: f32) -> Array2<f32> {
    let mut inverse = Mat::identity(matrix.nrows(), matrix.nrows());
    cholesky(matrix, ridge).L().solve_lower_triangular_in_place(&mut inverse);
    narrowed(inverse.transpose())
}

/// The whitener of a covariance that is first shrunk by `share` towards a multiple of the identity.
pub fn shrunk_whitener(covariance: Array2<f32>, share: f32) -> Array2<f32> {
    let variance = covariance.diag().mean().unwrap_or_default().max(1e-8);
    whitener((covariance * ((1.0 - share) / variance)).view(), share)
}

/// The `count` directions, as columns, along which centred `rows` vary most: fewer if the rows span fewer.
pub fn principal_axes(rows: ArrayView2<f32>, count: usize) -> Array2<f32> {
    let width = count + 12;
    let mut basis = Array2::eye(rows.ncols().min(width));
    if rows.ncols() > width {
        // Subspace iteration from a fixed random start.
        let mut random = fastrand::Rng::with_seed(0);
        let mut scores = Array2::from_shape_simple_fn((rows.nrows(), width), || random.f32() - 0.5);
        for round in 0..3 {
            basis = product(rows.t(), scores.view());
            let gram = product(basis.t(), basis.view());
            let ridge = 1e-7 * gram.diag().sum();
            basis = product(basis.view(), whitener(gram.view(), ridge).view());
            if round < 2 {
                scores = product(rows, basis.view());
            }
        }
    }
    let scores = product(rows, basis.view());
    let (variances, turn) = eigen(product(scores.t(), scores.view()).view());
    let kept = variances.iter().take(count).take_while(|&&variance| variance > 1e-7 * variances[0]).count();
    product(basis.view(), turn.slice(s![.., ..kept]))
}

/// The mean row, summed in `f64`.
pub fn mean_row(rows: ArrayView2<f32>) -> Array1<f32> {
    let sums = rows.fold_axis(Axis(0), 0.0, |sum, &value| sum + f64::from(value));
    sums.mapv(|sum| (sum / rows.nrows().max(1) as f64) as f32)
}

/// At most `count` of `items` row numbers, in order, the same on every call.
pub fn sample(items: usize, count: usize) -> Vec<usize> {
    let mut rows = fastrand::Rng::with_seed(0).choose_multiple(0..items, count.min(items));
    rows.sort_unstable();
    rows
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

    #[test]
    fn principal_axes_are_the_stretched_ones() {
        let stretch = |column| [(7, 30.0), (40, 10.0)].iter().find(|axis| axis.0 == column).map_or(1.0, |axis| axis.1);
        let rows = random_matrix(2000, 60, 1) * Array1::from_shape_fn(60, stretch);
        let axes = principal_axes(rows.view(), 2);
        assert!(axes[[7, 0]].abs() > 0.99 && axes[[40, 1]].abs() > 0.99 && is_identity(axes.t().dot(&axes)));
    }
}
