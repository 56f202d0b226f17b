"""The data that the rows run on."""

import gzip
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import kinlabel
import numpy as np
import pandas as pd
from harness import WORK
from numpy.typing import NDArray
from PIL import Image

FASHION = Path("/usr/share/datasets/fashion-mnist")


@dataclass
class Data:
    name: str
    features: NDArray[np.float32]
    classes: NDArray[np.int64]

    def draw(self, share: float = 0.1, each: int | None = None, seed: int = 0) -> NDArray[np.int64]:
        """The classes, with -1 for all but a share of each class, or for all but `each` of its items."""
        random, labels = np.random.default_rng(seed), np.full(len(self.classes), -1)
        for number in np.unique(self.classes):
            members = np.flatnonzero(self.classes == number)
            labels[random.permutation(members)[: each or max(1, round(share * len(members)))]] = number
        return labels

    def files(self, labels: NDArray[np.int64] | None = None) -> list[object]:
        """Writes the features and labels, and returns the arguments that name them."""
        np.save(WORK / "features.npy", self.features)
        np.save(WORK / "labels.npy", self.draw() if labels is None else labels)
        return [WORK / "features.npy", "--labels", WORK / "labels.npy"]

    def mixed(self, items: int, parts: int = 1) -> "Data":
        """A larger and harder set: each item blends two of its class with any third, and gains noise.

        With `parts`, each class is split into that many, by the first item of the blend.
        """
        random, order = np.random.default_rng(0), np.argsort(self.classes, kind="stable")
        sizes, features = np.bincount(self.classes), np.empty((items, self.features.shape[1]), np.float32)
        firsts = random.integers(len(order), size=items)
        for start in range(0, items, 50_000):
            first = firsts[start : start + 50_000]
            classes, shares = self.classes[first], random.dirichlet([4, 2, 1], len(first)).astype(np.float32)
            others = [
                first,
                order[(sizes.cumsum() - sizes)[classes] + random.integers(sizes[classes])],
                random.permutation(first),
            ]
            blend = sum(shares[:, [at]] * self.features[other] for at, other in enumerate(others))
            features[start : start + 50_000] = blend + 0.3 * self.features.std(0) * random.standard_normal(
                (len(first), features.shape[1]), np.float32
            )
        return Data(f"{items:,} mixed", features, self.classes[firsts] * parts + firsts % parts)


def numbered(names: Any) -> NDArray[np.int64]:
    return np.unique(np.asarray(names, str), return_inverse=True)[1]


class Inputs:
    def __init__(self, images: Path | None, sets: list[Path]) -> None:
        self._images, self._sets = images, sets
        WORK.mkdir(exist_ok=True)

    @cached_property
    def large(self) -> Data:
        if not FASHION.exists():
            raise SystemExit("Fashion-MNIST is missing: apt-get install dataset-fashion-mnist")

        def read(kind: str, header: int) -> NDArray[np.uint8]:
            return np.frombuffer(
                b"".join(
                    gzip.decompress((FASHION / f"{part}-{kind}-ubyte.gz").read_bytes())[header:]
                    for part in ("train", "t10k")
                ),
                np.uint8,
            )

        return Data(
            "large",
            read("images-idx3", 16).reshape(-1, 784).astype(np.float32),
            read("labels-idx1", 8).astype(np.int64),
        )

    @cached_property
    def images(self) -> Path:
        if self._images:
            return self._images.resolve()
        for item in range(1360):
            (folder := WORK / "images" / str(self.large.classes[item])).mkdir(parents=True, exist_ok=True)
            Image.fromarray(self.large.features[item].reshape(28, 28).astype(np.uint8)).save(folder / f"{item}.png")
        return WORK / "images"

    @cached_property
    def small(self) -> Data:
        classes = numbered([name.split("/")[0] for name in kinlabel.list_images(self.images)])
        return Data("small", kinlabel.embed(self.images, preset="paper"), classes)

    @cached_property
    def sets(self) -> list[Data]:
        def read(path: Path) -> Data:
            labels = pd.read_csv(
                path.with_name(f"{path.name.split('.')[0]}.labels.csv"), dtype=str, keep_default_na=False
            )
            return Data(path.stem, np.load(path).astype(np.float32), numbered(labels["label"]))

        return [read(path) for path in self._sets] or [
            Data("pixels", self.large.features[:5000, 200:584].copy(), self.large.classes[:5000])
        ]

    @property
    def medium(self) -> Data:
        return Data("medium", self.sets[0].features, self.sets[0].classes)

    def some_images(self, count: int, size: tuple[int, int] | None = None) -> Path:
        """A folder with this many of the images; with `size`, as grainy JPEGs such as a camera makes."""
        paths, folder = (
            list(kinlabel.list_images(self.images).values()),
            WORK / f"{self.images.name}-{count}-{size and size[0]}",
        )
        if not folder.exists():
            folder.mkdir()
            for number, path in enumerate(paths[:: len(paths) // count][:count]):
                if size is None:
                    (folder / f"{number}{path.suffix}").write_bytes(path.read_bytes())
                else:
                    grain = Image.effect_noise(size, 40).convert("RGB")
                    Image.blend(Image.open(path).convert("RGB").resize(size), grain, 0.1).save(
                        folder / f"{number}.jpg", quality=92
                    )
        return folder
