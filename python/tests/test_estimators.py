import json

import numpy as np
import pytest
from conftest import FIXTURES, clusters
from kinlabel import UMAP, KinlabelClassifier, classify
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.manifold import trustworthiness
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.utils.estimator_checks import parametrize_with_checks

EXPECTED_FAILURES = {
    "check_classifiers_classes": "It takes -1 for a class; scikit-learn spares its own semi-supervised models by name.",
}


@parametrize_with_checks([KinlabelClassifier(), UMAP()], expected_failed_checks=lambda _: EXPECTED_FAILURES)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("unlabelled", [-1, None])
def test_text_labels_in_a_pipeline(unlabelled):
    features, truth, labels = clusters(spread=0.5)
    names = np.array(["oak", "Oak", "elm"])
    pipeline = make_pipeline(StandardScaler(), KinlabelClassifier())
    pipeline.fit(features, [str(names[label]) if label >= 0 else unlabelled for label in labels])
    assert pipeline[-1].transduction_.tolist() == pipeline.predict(features).tolist() == names[truth].tolist()


def test_columns_follow_the_sorted_classes():
    features, truth, labels = clusters(600, classes=12, labelled=24, spread=0.5)
    fitted = KinlabelClassifier().fit(features, labels)
    assert fitted.classes_.tolist() == list(range(12))
    assert (
        fitted.label_distributions_.argmax(1).tolist()
        == fitted.predict_proba(features).argmax(1).tolist()
        == truth.tolist()
    )


def test_the_logistic_baseline_is_scikit_learns():
    features, truth, labels = clusters(1000, classes=5, labelled=100, spread=3)
    expected = (
        LogisticRegression(C=100, max_iter=1000)
        .fit(normalize(features[:100]), truth[:100])
        .predict(normalize(features[100:]))
    )
    assert (classify(features, labels, classifier="logistic").labels[100:] == expected).mean() > 0.99


def test_layouts_are_as_good_as_umap_learns():
    X, y = load_digits(return_X_y=True)
    theirs = json.loads((FIXTURES / "layout-quality.json").read_text())
    layouts = [UMAP(random_state=seed).fit_transform(X) for seed in range(8)]
    assert (
        np.mean([trustworthiness(X, one, n_neighbors=15, metric="cosine") for one in layouts])
        > theirs["trustworthiness"] - 0.005
    )
    assert (
        np.mean([KNeighborsClassifier(10).fit(one[::2], y[::2]).score(one[1::2], y[1::2]) for one in layouts])
        > theirs["accuracy"] - 0.005
    )


def test_new_samples_are_placed_among_their_class():
    X, y = load_digits(return_X_y=True)
    assert make_pipeline(UMAP(), KNeighborsClassifier(10)).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.95
