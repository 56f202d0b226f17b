//! A value that is deserialised is checked like one that is made by its constructor.

use kinlabel::{Features, Graph, RankedLists, Shard};
use serde_json::{from_value, json, to_value};

#[test]
fn ranked_lists() {
    let read = |ids: &[u32], depth: usize| from_value::<RankedLists>(json!({ "ids": ids, "depth": depth }));
    let lists = RankedLists::new(vec![0, 1, 1, 0], 2).unwrap();
    assert_eq!(from_value::<RankedLists>(to_value(&lists).unwrap()).unwrap(), lists);
    assert_eq!(read(&[1, 0, 0, 1], 2).unwrap(), lists);
    for (ids, depth) in [(&[0, 1][..], 0), (&[], 1), (&[0, 1, 1], 2), (&[0, 7, 1, 0], 2), (&[0, 0, 1, 0], 2)] {
        assert!(read(ids, depth).is_err(), "{ids:?} at depth {depth}");
    }
}

#[test]
fn a_graph() {
    let read = |offsets: &[usize], columns: &[u32], values: &[f32]| {
        from_value::<Graph>(json!({ "outgoing": { "offsets": offsets, "columns": columns, "values": values } }))
    };
    let graph = Graph::new(2, vec![(0, 1, 2.0)]).unwrap();
    assert_eq!(from_value::<Graph>(to_value(&graph).unwrap()).unwrap(), graph);
    // The repeat and the self-loop are dropped.
    assert_eq!(read(&[0, 2, 3], &[1, 1, 1], &[1.0, 2.0, 1.0]).unwrap(), graph);
    for offsets in [&[][..], &[1, 1, 1], &[0, 5, 1], &[0, 1, 2]] {
        assert!(read(offsets, &[1], &[1.0]).is_err(), "{offsets:?}");
    }
    for (column, values) in [(2, &[1.0][..]), (1, &[-1.0]), (1, &[1e30]), (1, &[])] {
        assert!(read(&[0, 1, 1], &[column], values).is_err(), "{column}, {values:?}");
    }
}

#[test]
fn a_shard() {
    let read = |index: usize, count: usize| from_value::<Shard>(json!({ "index": index, "count": count }));
    assert_eq!(read(1, 4).unwrap(), "1/4".parse().unwrap());
    assert!(read(0, 0).is_err() && read(5, 4).is_err());
}

#[test]
fn features() {
    assert_eq!(from_value::<Features>(json!([[1.0, 2.0], 2])).unwrap().items(), 1);
    assert!(from_value::<Features>(json!([[1.0, 2.0, 3.0], 2])).is_err());
}
