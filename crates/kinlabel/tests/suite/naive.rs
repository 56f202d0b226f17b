//! The four re-ranking methods, straight from their definitions, on dense matrices.

use itertools::Itertools;
use ndarray::Array2;

pub type Lists = Vec<Vec<usize>>;
pub type Method = fn(&Lists, usize) -> Lists;
type Matrix = Array2<f64>;

/// `weight(r)` where j has rank r, from 1, in q's list.
fn by_rank(lists: &Lists, absent: f64, weight: impl Fn(f64) -> f64) -> Matrix {
    let entry = |(q, j): (usize, usize)| {
        lists[q].iter().position(|&other| other == j).map_or(absent, |at| weight(at as f64 + 1.0))
    };
    Array2::from_shape_fn((lists.len(), lists.len()), entry)
}

/// Unlisted items with a positive score compete too, if `newcomers`.
fn sort(lists: &Lists, scores: &Matrix, newcomers: bool) -> Lists {
    let sorted = |(q, list): (usize, &Vec<usize>)| {
        let new = (0..lists.len()).filter(|j| newcomers && !list.contains(j) && scores[[q, *j]] > 0.0);
        let others = list[1..].iter().copied().chain(new).sorted_by(|&a, &b| scores[[q, b]].total_cmp(&scores[[q, a]]));
        [q].into_iter().chain(others).take(list.len()).collect()
    };
    lists.iter().enumerate().map(sorted).collect()
}

fn sort_reciprocally(lists: &Lists) -> Lists {
    let points = by_rank(lists, 0.0, |rank| lists[0].len() as f64 + 1.0 - rank);
    sort(lists, &(&points + &points.t()), false)
}

fn log_weights(lists: &Lists, k: usize) -> Matrix {
    by_rank(lists, 0.0, |rank| if rank < k as f64 { 1.0 - rank.ln() / (k as f64).ln() } else { 0.0 })
}

fn top_sums(matrix: &Matrix, k: usize) -> ndarray::Array1<f64> {
    matrix.rows().into_iter().map(|row| row.iter().sorted_by(|a, b| b.total_cmp(a)).take(k).sum()).collect()
}

pub fn cprr(lists: &Lists, k: usize) -> Lists {
    (0..2).fold(sort_reciprocally(lists), |lists, _| {
        let a = by_rank(&lists, 0.0, |rank| (k as f64 + 1.0 - rank).max(0.0));
        let others = &a - &Array2::from_diag(&a.diag());
        sort(&lists, &(a.t().dot(&a) + others.dot(&others.t())), false)
    })
}

pub fn lhrr(lists: &Lists, k: usize) -> Lists {
    (0..2).fold(sort_reciprocally(lists), |lists, _| {
        let a = log_weights(&lists, k);
        let h = Matrix::eye(lists.len()) + a.dot(&a);
        let (c, u, v) = ((&h.t() * &top_sums(&h, k)).dot(&h), h.dot(&h.t()), h.dot(&h));
        let score = |(q, j): (usize, usize)| match lists[q].contains(&j) {
            true => (1.0 + c[[q, j]]) * u[[q, j]] * v[[j, q]],
            false if c[[q, j]] > 0.0 => 1.0 + c[[q, j]],
            false => 0.0,
        };
        sort(&lists, &Array2::from_shape_fn(c.dim(), score), true)
    })
}

/// The lists are twice L wide.
pub fn rdpac(lists: &Lists, k: usize) -> Lists {
    let depth = (lists[0].len() / 2) as f64;
    let b = by_rank(lists, 0.0, |rank| if rank <= depth { 0.99f64.powf(rank) } else { 0.0 });
    let lists = sort(lists, &(&b + &b.t()), false);
    let mask = |width: f64| by_rank(&lists, 0.0, |rank| f64::from(rank <= width));
    let norm = |matrix: Matrix| &matrix / &matrix.sum_axis(ndarray::Axis(0));
    let w = norm(by_rank(&lists, 0.0, |rank| if rank <= k as f64 { 0.6f64.powf(rank) } else { 0.0 }));
    let p = (0..k).fold(w.clone(), |p, _| norm(0.95 * p.dot(&w.t()) * mask(depth) + 0.05 * Matrix::eye(lists.len())));
    sort(&lists, &p.dot(&(p.dot(&p) * mask(2.0 * depth))), false)
}

pub fn rfe(lists: &Lists, k: usize) -> Lists {
    let (items, absent) = (lists.len(), lists[0].len() as f64 + 2.0);
    let ranks = |lists: &Lists| by_rank(lists, absent, |rank| rank);
    let embed = |lists: &Lists| {
        let a = log_weights(lists, k);
        let e = &a + a.dot(&a);
        let h = &e * &e.t();
        let w = top_sums(&h, k);
        (h, &w / w.fold(0.0, |largest: f64, &value| largest.max(value)))
    };
    let sigma =
        ranks(lists).mapv(|rank| if rank == 1.0 { 1.0 } else { 1.0 / (1.0 + (0.1 * (rank - (k / 2) as f64)).exp()) });
    let lists = (0..2).fold(sort(lists, &(&sigma * &sigma * sigma.t()), false), |lists, _| {
        let h = embed(&lists).0;
        sort(&lists, &(h.dot(&h) / ranks(&lists)), false)
    });
    let (h, w) = embed(&lists);
    let lists = sort(&lists, &(&h * &w).dot(&h), true);

    let ((h, w), ranks) = (embed(&lists), ranks(&lists));
    let likeness = h.dot(&h);
    let edges = (0..items)
        .flat_map(|q| lists[q][1..k].iter().map(move |&j| (q, j)))
        .map(|(q, j)| (likeness[[q, j]] * (w[q] * w[j]), q, j));
    let kept = (w.mean().unwrap() / 2.0 * (items * (k - 1)) as f64).ceil() as usize;
    let mut group_of = (0..items).collect_vec();
    for (_, q, j) in edges.sorted_by(|a, b| b.partial_cmp(a).unwrap()).take(kept) {
        let (from, to) = (group_of[q], group_of[j]);
        group_of.iter_mut().filter(|group| **group == from).for_each(|group| *group = to);
    }
    let groups = group_of.iter().duplicates().collect_vec();
    let sums =
        Array2::from_shape_fn((groups.len(), items), |(group, item)| f64::from(group_of[item] == *groups[group]))
            .dot(&h);
    let (z, mut offers) = (h.dot(&sums.t()), Matrix::zeros((items, items)));
    for sum in sums.rows() {
        let leading = (0..items)
            .filter(|&item| sum[item] > 0.0)
            .sorted_by(|&a, &b| sum[b].total_cmp(&sum[a]))
            .take(k)
            .zip(1..)
            .collect_vec();
        for (&(x, a), &(y, b)) in leading.iter().cartesian_product(&leading) {
            offers[[x, y]] =
                offers[[x, y]].max((1.0 + f64::from(a * b).sqrt() * z.row(x).dot(&z.row(y))) / ranks[[x, y]]);
        }
    }
    sort(&lists, &offers, true)
}
