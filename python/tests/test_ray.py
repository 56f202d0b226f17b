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
from conftest import EXAMPLE, TINY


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
    model = kinlabel.classify(photos, EXAMPLE / "labels.csv", backbone=TINY).model
    kinlabel.ray.predict(model, photos.as_uri(), "out", actors=2, cache_dir=False)
    found = pd.read_parquet("out").sort_values("id", ignore_index=True)
    assert found.to_csv() == model.predict(photos).to_pandas().to_csv()
