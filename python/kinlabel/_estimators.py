"""The scikit-learn estimators."""

from __future__ import annotations

import json
import numbers
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin
    from sklearn.utils import check_random_state, column_or_1d
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError("the estimators need scikit-learn 1.6 or later: pip install scikit-learn") from error

from . import _arrays, _labels, _native, _options
from ._jobs import classify
from ._results import Predictions
from ._types import Path

_PROJECT = json.loads(_native.umap_defaults())
# To scikit-learn a row of zeros is a sample like any other.
_EVERY_ROW = {"skip_zero_rows": "off"}


def _seed(random_state: Any) -> int | None:
    if random_state is None:
        return None
    if isinstance(random_state, numbers.Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31))


def _threads(n_jobs: int | None) -> int | None:
    return None if n_jobs is None or n_jobs < 0 else n_jobs


class KinlabelClassifier(ClassifierMixin, BaseEstimator):
    """Semi-supervised classification: in `y`, -1 or None marks an unlabelled sample.

    Each parameter is the command's option of that name, and None leaves it to the preset. `settings` holds any other
    setting by its path, such as `{"network.epochs": 100}`.

    Attributes:
        classes_: The classes, sorted.
        transduction_: The label of each sample that `fit` saw.
        label_distributions_: Their probabilities.
        summary_: The content of summary.json, with the accuracy estimate.
        model_: The `kinlabel.Model` behind `predict`.
    """

    def __init__(
        self,
        preset: str | None = None,
        *,
        classifier: str | None = None,
        projection: str | None = None,
        dimensions: int | None = None,
        metric: str | None = None,
        rerank: str | None = None,
        rerank_k: int | None = None,
        depth: int | None = None,
        graph: str | None = None,
        graph_k: int | None = None,
        node_features: str | None = None,
        refine: bool | str | None = None,
        estimate: bool | str | None = None,
        settings: dict[str, Any] | None = None,
        cache_dir: Path | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.preset = preset
        self.classifier = classifier
        self.projection = projection
        self.dimensions = dimensions
        self.metric = metric
        self.rerank = rerank
        self.rerank_k = rerank_k
        self.depth = depth
        self.graph = graph
        self.graph_k = graph_k
        self.node_features = node_features
        self.refine = refine
        self.estimate = estimate
        self.settings = settings
        self.cache_dir = cache_dir
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: ArrayLike) -> KinlabelClassifier:
        if y is None:
            raise ValueError("KinlabelClassifier requires y to be passed, but the target y is None")
        features = validate_data(self, X, dtype=np.float32, order="C", ensure_min_samples=2)
        # NumPy would turn the -1 in a list of names into text.
        mixed = isinstance(y, list | tuple) and any(isinstance(one, str) for one in y)
        targets = column_or_1d(np.asarray(y, object if mixed else None), warn=True)
        _, values = _labels.texts(targets)
        check_classification_targets(list(values.values()))
        options = self.get_params()
        options["seed"] = _seed(options.pop("random_state"))
        options["threads"] = _threads(options.pop("n_jobs"))
        options["progress"] = bool(options.pop("verbose"))
        options["settings"] = _EVERY_ROW | (self.settings or {})
        result = classify(features, targets, **options)
        self.classes_ = np.array(sorted(result.classes), None if targets.dtype == object else targets.dtype)
        self.model_ = result.model
        self.summary_ = result.summary
        self.transduction_ = result.labels.astype(self.classes_.dtype)
        self.label_distributions_ = self._sorted(result)
        return self

    def _sorted(self, predictions: Predictions) -> NDArray[np.float32]:
        return predictions.probabilities[:, np.argsort(np.array(predictions.classes))]

    def _predictions(self, X: ArrayLike) -> Predictions:
        check_is_fitted(self)
        features = validate_data(self, X, dtype=np.float32, order="C", reset=False)
        return self.model_.predict(features, threads=_threads(self.n_jobs), settings=_EVERY_ROW)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The label of each new sample, taken on its own. For the samples of `fit`, `transduction_` is better."""
        return self._predictions(X).labels.astype(self.classes_.dtype)

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float32]:
        return self._sorted(self._predictions(X))


class UMAP(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """UMAP, with umap-learn's names. The metric is "cosine" or "euclidean", and every run is seeded and parallel.

    Attributes:
        embedding_: The place of each sample that `fit` saw.
    """

    def __init__(
        self,
        n_neighbors: int = _PROJECT["neighbors"],
        n_components: int = _PROJECT["dimensions"],
        *,
        metric: str = _PROJECT["metric"],
        min_dist: float = _PROJECT["min_dist"],
        n_epochs: int | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.n_components = n_components
        self.metric = metric
        self.min_dist = min_dist
        self.n_epochs = n_epochs
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _job(self, seed: int | None = None) -> _native.Job:
        settings = {
            "project.neighbors": self.n_neighbors,
            "project.min_dist": self.min_dist,
            "project.epochs": self.n_epochs,
        }
        options = {"dimensions": self.n_components, "metric": self.metric, "seed": seed, "settings": settings}
        return _options.job(options | {"threads": _threads(self.n_jobs), "progress": bool(self.verbose)})

    def fit(self, X: ArrayLike, y: object = None) -> UMAP:
        """`y` is ignored: the projection uses no labels."""
        self._known = _arrays.matrix(validate_data(self, X, dtype=np.float32, order="C"))
        self.embedding_ = _native.umap(self._job(_seed(self.random_state)), self._known)
        self._n_features_out = self.embedding_.shape[1]
        return self

    def fit_transform(self, X: ArrayLike, y: object = None) -> NDArray[np.float32]:
        return self.fit(X).embedding_.copy()

    def transform(self, X: ArrayLike) -> NDArray[np.float32]:
        """Place each new sample among its nearest fitted ones."""
        check_is_fitted(self)
        features = _arrays.matrix(validate_data(self, X, dtype=np.float32, order="C", reset=False))
        return _native.place(self._job(), self._known, self.embedding_, features)
