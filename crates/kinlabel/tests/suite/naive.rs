//! The four re-ranking methods, straight from their definitions, on dense matrices and at their default settings.
//!
//! Matrices are named by the lower case of their symbols in the library's `rerank` module.

use itertools::{Itertools, iproduct};
use ndarray::{Array1, Array2, Axis};

pub type Lists = Vec<Vec<usize>>;
/// Takes the lists and K.
pub type Method = fn(&Lists, usize) -> Lists;
type Matrix = Array2<f64>;

/// T.
const ITERATIONS: usize = 2;

/// The entry (q,j) is `weight(r)` if j has the rank r, from 1, in q's list, and `unlisted` if it has none.
fn by_rank(lists: &Lists, unlisted: f64, weight: impl Fn(f64) -> f64) -> Matrix {
    let mut matrix = Matrix::from_elem((lists.len(), lists.len()), unlisted);
    for (q, list) in lists.iter().enumerate() {
        for (position, &j) in list.iter().enumerate() {
            matrix[[q, j]] = weight(position as f64 + 1.0);
        }
    }
    matrix
}

fn sort(lists: &Lists, scores: &Matrix) -> Lists {
    sort_admitting(lists, scores, |_, _| false)
}

/// Unlisted items with a positive score compete too.
fn sort_with_newcomers(lists: &Lists, scores: &Matrix) -> Lists {
    sort_admitting(lists, scores, |q, j| scores[[q, j]] > 0.0)
}

fn sort_admitting(lists: &Lists, scores: &Matrix, admits: impl Fn(usize, usize) -> bool) -> Lists {
    let mut sorted = Lists::new();
    for (q, list) in lists.iter().enumerate() {
        let mut candidates = list.clone();
        candidates.extend((0..lists.len()).filter(|&j| !list.contains(&j) && admits(q, j)));
        candidates[1..].sort_by(|&a, &b| scores[[q, b]].total_cmp(&scores[[q, a]]));
        candidates.truncate(list.len());
        sorted.push(candidates);
    }
    sorted
}

fn sort_by_reciprocal_score(lists: &Lists) -> Lists {
    let depth = lists[0].len() as f64;
    let points = by_rank(lists, 0.0, |rank| depth + 1.0 - rank);
    sort(lists, &(&points + &points.t()))
}

fn log_weights(lists: &Lists, k: usize) -> Matrix {
    let k = k as f64;
    by_rank(lists, 0.0, |rank| if rank < k { 1.0 - rank.ln() / k.ln() } else { 0.0 })
}

/// top_K of each row.
fn sums_of_largest(matrix: &Matrix, k: usize) -> Array1<f64> {
    matrix.map_axis(Axis(1), |row| row.iter().sorted_by(|a, b| b.total_cmp(a)).take(k).sum())
}

pub fn cprr(lists: &Lists, k: usize) -> Lists {
    let mut lists = sort_by_reciprocal_score(lists);
    for _ in 0..ITERATIONS {
        let a = by_rank(&lists, 0.0, |rank| (k as f64 + 1.0 - rank).max(0.0));
        let off_diagonal = &a - &Array2::from_diag(&a.diag());
        let x = 2.0 * (a.t().dot(&a) + off_diagonal.dot(&off_diagonal.t()));
        lists = sort(&lists, &x);
    }
    lists
}

pub fn lhrr(lists: &Lists, k: usize) -> Lists {
    let mut lists = sort_by_reciprocal_score(lists);
    for _ in 0..ITERATIONS {
        let a = log_weights(&lists, k);
        let h = Matrix::eye(lists.len()) + a.dot(&a);
        let w = sums_of_largest(&h, k);
        let c = (&h.t() * &w).dot(&h);
        let u = h.dot(&h.t());
        let v = h.dot(&h).reversed_axes();
        let s = Array2::from_shape_fn(c.dim(), |(q, j)| {
            if lists[q].contains(&j) {
                (1.0 + c[[q, j]]) * u[[q, j]] * v[[q, j]]
            } else if c[[q, j]] > 0.0 {
                1.0 + c[[q, j]]
            } else {
                0.0
            }
        });
        lists = sort_with_newcomers(&lists, &s);
    }
    lists
}

/// The lists are twice L wide.
pub fn rdpac(lists: &Lists, k: usize) -> Lists {
    const LAMBDA: f64 = 0.99;
    const P: f64 = 0.6;
    let width = lists[0].len() as f64;
    let depth = width / 2.0;
    let b = by_rank(lists, 0.0, |rank| if rank <= depth { LAMBDA.powf(rank) } else { 0.0 });
    let lists = sort(lists, &(&b + &b.t()));

    let mask = |first: f64, matrix: Matrix| matrix * by_rank(&lists, 0.0, |rank| f64::from(rank <= first));
    let norm = |matrix: Matrix| &matrix / &matrix.sum_axis(Axis(0));
    let w = norm(by_rank(&lists, 0.0, |rank| if rank <= k as f64 { P.powf(rank) } else { 0.0 }));
    let mut p = w.clone();
    for _ in 0..k {
        p = norm(0.95 * mask(depth, p.dot(&w.t())) + 0.05 * Matrix::eye(lists.len()));
    }
    let q = mask(width, p.dot(&p));
    sort(&lists, &p.dot(&q))
}

pub fn rfe(lists: &Lists, k: usize) -> Lists {
    const ALPHA: f64 = 0.1;
    let sigmoid = |rank: f64| 1.0 / (1.0 + (ALPHA * (rank - (k / 2) as f64)).exp());
    let sigma = rfe_ranks(lists).mapv(|rank| if rank == 1.0 { 1.0 } else { sigmoid(rank) });
    let mut lists = sort(lists, &(&sigma * &sigma * sigma.t()));

    for _ in 0..ITERATIONS {
        let Hypergraph { h, .. } = Hypergraph::new(&lists, k);
        lists = sort(&lists, &(h.dot(&h) / rfe_ranks(&lists)));
    }
    let Hypergraph { h, w } = Hypergraph::new(&lists, k);
    lists = sort_with_newcomers(&lists, &(&h * &w).dot(&h));

    let offers = largest_offers(&lists, k);
    sort_with_newcomers(&lists, &(offers / rfe_ranks(&lists)))
}

/// An unlisted item has the rank L + 2.
fn rfe_ranks(lists: &Lists) -> Matrix {
    by_rank(lists, lists[0].len() as f64 + 2.0, |rank| rank)
}

struct Hypergraph {
    h: Matrix,
    w: Array1<f64>,
}

impl Hypergraph {
    fn new(lists: &Lists, k: usize) -> Self {
        let a = log_weights(lists, k);
        let e = &a + a.dot(&a);
        let h = &e * &e.t();
        let sums = sums_of_largest(&h, k);
        let largest = sums.iter().copied().fold(0.0, f64::max);
        Self { h, w: sums / largest }
    }

    /// A row for each group, with a 1 at each of its members.
    fn groups(&self, lists: &Lists, k: usize) -> Matrix {
        let Self { h, w } = self;
        let items = lists.len();
        let dots = h.dot(h);
        let mut edges = Vec::new();
        for (q, list) in lists.iter().enumerate() {
            edges.extend(list[1..k].iter().map(|&j| (dots[[q, j]] * (w[q] * w[j]), q, j)));
        }
        edges.sort_by(|a, b| b.partial_cmp(a).unwrap());
        let theta = w.mean().unwrap() / 2.0;
        edges.truncate((theta * edges.len() as f64).ceil() as usize);

        let mut component_of = (0..items).collect_vec();
        for (_, q, j) in edges {
            let merged = component_of[q];
            let into = component_of[j];
            for component in &mut component_of {
                if *component == merged {
                    *component = into;
                }
            }
        }
        let groups = component_of.iter().copied().duplicates().collect_vec();
        Array2::from_shape_fn((groups.len(), items), |(g, x)| f64::from(component_of[x] == groups[g]))
    }
}

/// The largest offer of any group for each pair, before it is divided by the rank.
fn largest_offers(lists: &Lists, k: usize) -> Matrix {
    let items = lists.len();
    let hypergraph = Hypergraph::new(lists, k);
    let c = hypergraph.groups(lists, k).dot(&hypergraph.h);
    let z = hypergraph.h.dot(&c.t());

    let mut offers = Matrix::zeros((items, items));
    for c_g in c.rows() {
        let positive = (0..items).filter(|&x| c_g[x] > 0.0);
        let leading = positive.sorted_by(|&x, &y| c_g[y].total_cmp(&c_g[x])).take(k).zip(1..).collect_vec();
        for (&(x_a, a), &(x_b, b)) in iproduct!(&leading, &leading) {
            let offer = 1.0 + f64::from(a * b).sqrt() * z.row(x_a).dot(&z.row(x_b));
            offers[[x_a, x_b]] = offer.max(offers[[x_a, x_b]]);
        }
    }
    offers
}
