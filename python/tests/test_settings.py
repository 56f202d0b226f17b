import kinlabel
import pytest
import tomllib
from conftest import clusters


def numeric_paths(table, prefix=""):
    for name, value in table.items():
        if isinstance(value, dict):
            yield from numeric_paths(value, f"{prefix}{name}.")
        elif type(value) in (int, float):
            yield prefix + name


@pytest.mark.parametrize("value", [float("nan"), float("inf"), -float("inf")])
def test_no_setting_may_be_nan_or_infinite(value):
    features, _, labels = clusters()
    result = kinlabel.classify(features, labels)
    paths = list(numeric_paths(tomllib.loads(result.settings)))
    assert len(paths) > 50
    for path in paths:
        with pytest.raises(ValueError):
            kinlabel.classify(features, labels, settings={path: value})
    for keyword in ("min_confidence", "dimensions", "seed"):
        with pytest.raises(ValueError):
            kinlabel.classify(features, labels, **{keyword: value})
    with pytest.raises(ValueError):
        result.model.predict(features, min_confidence=value)
    with pytest.raises(ValueError):
        kinlabel.UMAP(min_dist=value).fit(features)
