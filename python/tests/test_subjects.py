"""Made-up frames of fixed cameras, through the real DINOv2 that finds their subjects."""

import shutil
from pathlib import Path

import kinlabel
import numpy as np
import pytest
from conftest import EXAMPLE, rows, run
from PIL import Image

WIDTH, HEIGHT, SIDE = 480, 360, 72
CAMERAS, FRAMES = 2, 24
KINDS = ["trouser", "empty", "sneaker", "empty"]
OPTIONS = {"backbone": "dinov2-small"}


def scene(camera):
    random = np.random.default_rng(camera)
    layers = (random.integers(40, 160, (HEIGHT // step, WIDTH // step, 3), np.uint8) for step in (60, 20, 6))
    return np.mean([Image.fromarray(layer).resize((WIDTH, HEIGHT), Image.BICUBIC) for layer in layers], axis=0)


def make_frames(folder, count):
    """Each frame's class, and the centre of its subject. The light and the noise differ between frames."""
    pictures = {kind: [row["id"] for row in rows(EXAMPLE / "truth.csv") if row["label"] == kind] for kind in KINDS}
    Path(folder).mkdir(exist_ok=True)
    truth = {}
    for number in range(count):
        random = np.random.default_rng(100 + number)
        kind = KINDS[number // CAMERAS % len(KINDS)]
        pixels = scene(number % CAMERAS) * random.uniform(0.85, 1.15) + random.normal(0, 2, (HEIGHT, WIDTH, 3))
        frame = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
        corner = random.integers(0, [WIDTH - SIDE, HEIGHT - SIDE])
        if kind != "empty":
            subject = Image.open(EXAMPLE / "images" / pictures[kind][number % len(pictures[kind])]).convert("L")
            subject = subject.resize((SIDE, SIDE), Image.BICUBIC)
            frame.paste(subject, tuple(corner), subject.point(lambda value: 255 * (value > 30)))
        frame.save(f"{folder}/{number:03}.jpg", quality=92)
        truth[f"{number:03}.jpg"] = kind, corner + SIDE / 2
    return truth


def holds(box, centre):
    x, y, width, height = map(int, box.split(";"))
    return x <= centre[0] <= x + width and y <= centre[1] <= y + height and width * height < 4 * SIDE * SIDE


@pytest.fixture
def frames():
    truth = make_frames("frames", CAMERAS * FRAMES)
    return truth, {name: kind for name, (kind, _) in list(truth.items())[:12]}


def test_subjects_are_boxed_and_empty_frames_are_called_empty(frames):
    truth, labels = frames
    result = kinlabel.classify("frames", labels, **OPTIONS)
    for (name, (kind, centre)), box in zip(truth.items(), result.columns["box"], strict=True):
        assert box is None if kind == "empty" else holds(box, centre), name
    kinds = np.array([kind for kind, _ in truth.values()])
    assert np.array_equal(result.labels == "empty", kinds == "empty") and np.mean(result.labels == kinds) > 0.9
    assert "box" not in kinlabel.classify("frames", labels, subject="off", **OPTIONS).columns

    # New frames, each on its own and all together.
    new = dict(list(make_frames("new", CAMERAS * FRAMES + 8).items())[-8:])
    for name in truth:
        Path("new", name).unlink()
    result.model.save("model.kinlabel")
    model = kinlabel.load("model.kinlabel")
    assert model.predict("new").labels.tolist() == [kind for kind, _ in new.values()]
    for name, (kind, centre) in list(new.items())[::2]:
        alone = model.predict(f"new/{name}")
        assert alone.labels[0] == kind and (kind == "empty" or holds(alone.columns["box"][0], centre)), name


def test_shards_give_the_boxes_and_the_model_of_one_run(frames):
    _, labels = frames
    kinlabel.classify("frames", labels, out="direct", report=False, **OPTIONS)
    for shard in range(2):
        run("embed", "frames", "--backbone", "dinov2-small", "--shard", f"{shard}/2", "--out", f"shards/{shard}.npy")
    kinlabel.classify("shards", labels, out="sharded", report=False)
    for name in ("predictions.csv", "model.kinlabel"):
        assert Path("direct", name).read_bytes() == Path("sharded", name).read_bytes()
    again = kinlabel.classify("frames", labels, boxes="direct/predictions.csv", **OPTIONS)
    np.testing.assert_allclose(again.confidence, [float(row["confidence"]) for row in rows("direct/predictions.csv")])


def test_adding_a_frame_leaves_the_work_on_the_others_in_the_cache(frames):
    def entries():
        return {path for path in Path("own").rglob("*") if path.is_file() and path.stat().st_size > 1000}

    shutil.move("frames/040.jpg", "040.jpg")
    kinlabel.save_features("frames", "f.npy", cache_dir="own", **OPTIONS)
    before = entries()
    shutil.move("040.jpg", "frames/040.jpg")
    kinlabel.save_features("frames", "f.npy", cache_dir="own", **OPTIONS)
    added = [path.stat().st_size for path in entries() - before]
    # Only patches are this large. A few crops may be made again, where a box has moved.
    assert sum(size > 20_000 for size in added) == 1 and len(added) < 10


def test_other_collections_are_left_alone():
    Path("photos").mkdir()
    for number in range(12):
        Image.fromarray(scene(number).astype(np.uint8)).save(f"photos/{number}.jpg")
    # Any search for subjects would fail for want of its backbone.
    options = {"backbone": "dinov2-small", "settings": {"subject.backbone": "missing"}}
    assert kinlabel.classify("photos", {"0.jpg": "a", "1.jpg": "b"}, **options).columns == {}
    make_frames("frames", 16)
    with pytest.raises(ValueError, match=r"fixed cameras.*subject"):
        kinlabel.classify("frames", {"000.jpg": "a", "001.jpg": "b"}, **options)
