import kinlabel
import numpy as np
import pandas as pd
import pytest
from conftest import clusters

PAPER = {"preset": "paper", "classifier": "sgc"}


def test_each_stages_output_gives_the_predictions_of_the_whole_job():
    features, _, labels = clusters(spread=3)
    lists = kinlabel.rank(kinlabel.UMAP().fit_transform(features))
    graph = kinlabel.graph(kinlabel.rerank(lists))

    def probabilities(**options):
        return kinlabel.classify(features, labels, **PAPER, **options).probabilities

    whole = probabilities()
    for lists_form in (lists, lists.astype(int), lists.tolist()):
        np.testing.assert_array_equal(probabilities(lists=lists_form), whole)
    for edges in (graph, graph.edge_index, graph.to_scipy()):
        np.testing.assert_array_equal(probabilities(edges=edges), whole)
    assert not np.array_equal(probabilities(edges=graph.edge_index[:, ::2]), whole)


def test_a_directed_graph_keeps_its_direction_and_weights_in_every_form():
    features, _, labels = clusters(spread=3)
    ends = kinlabel.graph(kinlabel.rank(features), "knn", k=5).edge_index
    graph = kinlabel.Graph(300, ends, np.linspace(0.1, 2, ends.shape[1], dtype=np.float32))
    np.save("edges.npy", np.vstack([ends, graph.edge_weight]).T)
    found = [
        kinlabel.classify(features, labels, edges=one).probabilities for one in (graph, graph.to_scipy(), "edges.npy")
    ]
    assert np.array_equal(found[0], found[1]) and np.array_equal(found[0], found[2])


def test_arrays_are_fused_and_viewed_as_their_files_are():
    features, truth, labels = clusters(spread=6)
    clear = clusters(spread=0.5, dimensions=20)[0]
    np.save("clear.npy", clear)

    def predicted(**options):
        return kinlabel.classify(features, labels, **options).labels

    fusing = PAPER | {"projection": "none"}
    fused = predicted(fuse=[clear], **fusing)
    for other in (["clear.npy"], "clear.npy", clear, [kinlabel.rank(clear)]):
        assert (predicted(fuse=other, **fusing) == fused).all()
    assert (fused == truth).mean() > (predicted(**fusing) == truth).mean() + 0.1

    found = kinlabel.classify(features, labels, views=[clear])
    assert (found.labels == truth).all() and (predicted() == truth).mean() < 0.9
    assert (found.model.predict(features, views=["clear.npy"]).labels == truth).all()


def test_classes_keep_their_order_and_type_and_a_prior_speaks_for_one_without_labels():
    features, truth, _ = clusters(spread=0.5)
    classes = [2, 0, 1]
    prior = np.where(truth[:, None] == classes, 0.9, 0.05)
    found = kinlabel.classify(features, {0: 0, 1: 1}, classes=classes, prior=prior)
    assert found.classes == classes and found.labels.tolist() == truth.tolist()
    assert 2 not in kinlabel.classify(features, {0: 0, 1: 1}, classes=classes).labels


def test_columns_reach_the_table():
    features, truth, labels = clusters()
    columns = pd.DataFrame({"site": ["a", None, "=b"] * 100, "number": truth})
    table = kinlabel.classify(features, labels, columns=columns, out="out", report=False).to_pandas()
    assert table.columns.tolist() == pd.read_csv("out/predictions.csv").columns.tolist()
    assert table.site[:3].fillna("").tolist() == ["a", "", "=b"] and table.number[2] == "2"


def test_what_could_be_misaligned_is_refused():
    features, truth, labels = clusters()
    shuffled = pd.DataFrame(features).sample(frac=1, random_state=0)
    prior = pd.DataFrame(np.eye(3)[truth], columns=[2, 1, 0])
    cases = [
        ("order", {"views": [shuffled]}),
        ("order", {"columns": shuffled[[0]]}),
        ("order", {"fuse": [shuffled], "rerank": "cprr"}),
        ("order", {"classes": [0, 1, 2], "prior": prior}),
        ("299 rows", {"views": [features[1:]]}),
        ("299 rows", {"lists": kinlabel.rank(features[1:])}),
        ("numbered from 0", {"edges": np.array([[0], [-1]])}),
        ("two rows", {"edges": np.zeros((5, 2), int)}),
    ]
    for cause, options in cases:
        with pytest.raises(ValueError, match=cause):
            kinlabel.classify(features, labels, **options)
