"""Writes the example's images and labels from Debian's dataset-fashion-mnist. It needs Pillow."""

import gzip
from collections import Counter
from pathlib import Path

from PIL import Image

SOURCE = Path("/usr/share/datasets/fashion-mnist")
CLASSES = ["T-shirt", "trouser", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "ankle boot"]
IMAGES, LABELS = 30, 5
SIDE = 28


def main() -> None:
    here = Path(__file__).parent
    pixels = gzip.decompress((SOURCE / "t10k-images-idx3-ubyte.gz").read_bytes())[16:]
    numbers = gzip.decompress((SOURCE / "t10k-labels-idx1-ubyte.gz").read_bytes())[8:]
    (here / "images").mkdir(exist_ok=True)
    seen: Counter[int] = Counter()
    truth, labels = ["id,label\n"], ["id,label\n"]
    for index, number in enumerate(numbers):
        seen[number] += 1
        if seen[number] <= IMAGES:
            name = f"{index:03}.png"
            Image.frombytes("L", (SIDE, SIDE), pixels[index * SIDE**2 :][: SIDE**2]).save(here / "images" / name)
            truth.append(f"{name},{CLASSES[number]}\n")
        if seen[number] <= LABELS:
            labels.append(truth[-1])
    (here / "truth.csv").write_text("".join(truth))
    (here / "labels.csv").write_text("".join(labels))


if __name__ == "__main__":
    main()
