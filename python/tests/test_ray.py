import os
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import kinlabel
import kinlabel.ray
import numpy as np
import pandas as pd
import pytest
import ray
from conftest import EXAMPLE, FIXTURES, TINY

TWO_BACKBONES = f"{FIXTURES}/backbones/siglip2+{TINY}"


@pytest.fixture(scope="module")
def cluster():
    os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    ray.init(
        address="local",
        num_cpus=3,
        include_dashboard=False,
        _node_ip_address="127.0.0.1",
        object_store_memory=200_000_000,
    )
    yield
    ray.shutdown()


@pytest.fixture
def photos():
    shutil.copytree(EXAMPLE / "images", "photos")
    Path("photos/007 broken.png").write_text("no picture")
    return Path("photos").resolve()


def test_a_killed_worker_changes_no_feature(cluster, photos):
    cache, options = Path("own-cache").resolve(), {"backbone": "dinov2-small"}
    with ThreadPoolExecutor() as pool:
        running = pool.submit(kinlabel.ray.embed, photos, "parts", actors=2, cache_dir=cache, **options)
        while len(list(cache.glob("*/*/*"))) < 60 and not running.done():
            time.sleep(0.02)
        workers = [
            actor["Pid"]
            for actor in ray._private.state.actors().values()
            if "_Worker" in actor["ActorClassName"] and actor["State"] == "ALIVE"
        ]
        assert workers and not running.done()
        os.kill(workers[0], signal.SIGKILL)
        running.result()
    table = pd.read_parquet("parts").sort_values("id")
    assert table.id.tolist() == list(kinlabel.list_images(photos))
    np.testing.assert_array_equal(
        np.stack(table.features[table.note == ""]), kinlabel.embed(EXAMPLE / "images", **options)
    )
    labels = EXAMPLE / "labels.csv"
    pd.testing.assert_frame_equal(
        kinlabel.classify("parts", labels).to_pandas(), kinlabel.classify(photos, labels, **options).to_pandas()
    )
    next(Path("parts").iterdir()).unlink()
    with pytest.raises(ValueError, match="gap"):
        kinlabel.classify("parts", labels)


def test_prediction_from_a_uri_is_that_of_one_process(cluster, photos):
    model = kinlabel.classify(photos, EXAMPLE / "labels.csv", backbone=TWO_BACKBONES).model
    kinlabel.ray.predict(model, photos.as_uri(), "out", actors=2, cache_dir=False)
    found = pd.read_parquet("out").sort_values("id", ignore_index=True)
    assert found.to_csv() == model.predict(photos).to_pandas().to_csv()


def test_several_views_and_their_class_names_come_through_the_parts(cluster, photos):
    kinlabel.ray.embed(photos, "parts", actors=1, backbone=TWO_BACKBONES, cache_dir=False)
    expected = kinlabel.classify(photos, classes=["shoe", "coat"], backbone=TWO_BACKBONES).to_pandas()
    pd.testing.assert_frame_equal(kinlabel.classify("parts", classes=["shoe", "coat"]).to_pandas(), expected)


def test_a_rerun_goes_on_after_a_lasting_storage_error(cluster, photos):
    files = sorted(photos.iterdir())
    uris = [path.as_uri() for path in files]
    last = files[-1]
    last.rename("away")
    with pytest.raises(Exception, match=last.name):
        kinlabel.ray.embed(uris, "parts", actors=1, backbone=TINY)
    finished = {part: part.stat().st_mtime_ns for part in Path("parts").iterdir()}
    assert finished
    with pytest.raises(ValueError, match="taken for parts"):
        kinlabel.ray.embed(uris, "parts", actors=1, backbone=TINY, precision="int8")

    Path("away").rename(last)
    kinlabel.ray.embed(uris, "parts", actors=1, backbone=TINY)
    assert {part: part.stat().st_mtime_ns for part in finished} == finished
    table = pd.read_parquet("parts")
    assert table.id.tolist() == uris
    expected = kinlabel.embed(EXAMPLE / "images", backbone=TINY)
    np.testing.assert_array_equal(np.stack(table.features[table.note == ""]), expected)
    with pytest.raises(ValueError, match="finished"):
        kinlabel.ray.embed(uris, "parts", actors=1, backbone=TINY)


def test_passing_storage_errors_are_retried_in_reading_and_in_writing(photos, monkeypatch):
    locate, failed = kinlabel.ray._locate, set()

    def fails_once_for_each(place):
        if place not in failed:
            failed.add(place)
            raise OSError("connection reset")
        return locate(place)

    monkeypatch.setattr(kinlabel.ray, "_locate", fails_once_for_each)
    monkeypatch.setattr(kinlabel.ray, "_WAITS", (0,))
    Path("parts").mkdir()
    (part,) = kinlabel.ray._parts({"one": (photos / "000.png").as_uri()}, "job").values()
    kinlabel.ray._Worker({"backbone": TINY}, None, "", "parts")(part)
    assert len(failed) == 2 and len(os.listdir("parts")) == 1
    assert pd.read_parquet("parts").note.tolist() == [""]
