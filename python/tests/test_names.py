"""The real SigLIP 2: both towers, class names and searches."""

import json

import kinlabel
import numpy as np
import pytest
from conftest import EXAMPLE, FIXTURES, cosines, rows, run
from PIL import Image

EXPECTED = json.loads((FIXTURES / "backbones/expected.json").read_text())
PICTURE = FIXTURES / "backbones/picture.png"
NAMES = {
    "English": {"trouser": "trousers", "bag": "bag", "sneaker": "sneaker"},
    "Portuguese": {"trouser": "calças", "bag": "bolsa", "sneaker": "tênis"},
    "Chinese": {"trouser": "裤子", "bag": "手提包", "sneaker": "运动鞋"},
}


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    """The features of ten pictures of each of three classes, and each one's class."""
    folder = tmp_path_factory.mktemp("names")
    (folder / "photos").mkdir()
    truth = {}
    for row in rows(EXAMPLE / "truth.csv"):
        if row["label"] in NAMES["English"] and list(truth.values()).count(row["label"]) < 10:
            truth[row["id"]] = row["label"]
            (folder / "photos" / row["id"]).write_bytes((EXAMPLE / "images" / row["id"]).read_bytes())
    assert kinlabel.save_features(folder / "photos", folder / "f.npy", backbone="siglip2-base", cache_dir=False) == 30
    return folder / "f.npy", truth


def test_both_towers_give_transformers_features():
    features = {
        precision: kinlabel.embed([PICTURE], backbone="siglip2-base", precision=precision)[0]
        for precision in ("f32", "auto")
    }
    assert cosines(features["f32"], np.array(EXPECTED["siglip2-base"])) > 0.9999
    # Eight bits do worse on this picture of noise than on photos (docs/backbones.md).
    assert cosines(features["auto"], features["f32"]) > 0.98

    Image.open(PICTURE).save("picture.png")
    for key, expected in EXPECTED.items():
        if key.startswith("siglip2-base: ") and not key.endswith("hare"):
            hits = kinlabel.search(".", key.removeprefix("siglip2-base: "), backbone="siglip2-base", precision="f32")
            assert hits["picture.png"] == pytest.approx(cosines(features["f32"], np.array(expected)), abs=1e-4), key


@pytest.mark.parametrize("language", NAMES)
def test_names_alone_label_a_collection(collection, language):
    path, truth = collection
    name_of = NAMES[language]
    result = kinlabel.classify(path, classes=list(name_of.values()))
    assert np.mean([name_of[truth[one]] == label for one, label in zip(result.ids, result.labels, strict=True)]) >= 0.9
    assert result.summary["estimate"] is None


def test_a_class_that_fills_the_folder_is_not_shared_out(collection):
    path, truth = collection
    bags = [path.parent / "photos" / one for one, label in truth.items() if label == "bag"]
    for pictures in (bags, bags[:1]):
        result = kinlabel.classify(pictures, classes=list(NAMES["English"].values()), backbone="siglip2-base")
        assert result.labels.tolist() == ["bag"] * len(pictures)


def test_descriptions_stand_in_for_codes_in_a_dict_or_a_file(collection):
    path, truth = collection
    classes = dict(enumerate(NAMES["English"].values()))
    result = kinlabel.classify(path, classes=classes)
    assert (
        np.mean(
            [NAMES["English"][truth[one]] == classes[code] for one, code in zip(result.ids, result.labels, strict=True)]
        )
        >= 0.9
    )
    with open("classes.csv", "w") as file:
        file.writelines(f"{code},{text}\n" for code, text in [("class", "description"), *classes.items()])
    assert kinlabel.classify(path, classes="classes.csv").confidence.tolist() == result.confidence.tolist()


def test_search_finds_a_class_by_a_phrase_or_by_one_of_its_items(collection):
    path, truth = collection
    by_phrase = kinlabel.search(path, "a handbag", count=8)
    assert [truth[one] for one in by_phrase] == ["bag"] * 8
    assert [line.split(",")[0] for line in run("search", path, "a handbag", "-n", 8).split()[1:]] == list(by_phrase)
    trouser = next(one for one, label in truth.items() if label == "trouser")
    assert [truth[one] for one in kinlabel.search(path, like=trouser, count=5)] == ["trouser"] * 5
    with pytest.raises(ValueError, match="like"):
        kinlabel.search(path)
