//! Lets threads fill the rows of a table in an order that keeps neighbours together.

/// The rows of `values`, each `width` long, in the given order. No row may be named twice.
pub fn rows_in_order<T>(values: &mut [T], width: usize, order: impl Iterator<Item = u32>) -> Vec<&mut [T]> {
    let mut rows: Vec<&mut [T]> = values.chunks_mut(width).collect();
    order.map(|row| std::mem::take(&mut rows[row as usize])).collect()
}
