"""Files written by Pillow, against Pillow's own reading of them."""

import io
import json
import struct
import zlib
from pathlib import Path

import kinlabel
import numpy as np
import pillow_heif
import pytest
from conftest import EXAMPLE, FIXTURES, TINY, cosines, rows, run
from PIL import Image, ImageOps

pillow_heif.register_heif_opener()
PICTURE = Image.open(FIXTURES / "backbones/picture.png").convert("RGB")


def encoded(picture, format, **options):
    picture.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def assert_alike(*images, backbone=TINY, least=0.999):
    features = kinlabel.embed(images, backbone=backbone)
    assert cosines(features[0], features[1:]).min() > least


def test_the_comparison_can_fail():
    with pytest.raises(AssertionError):
        assert_alike(PICTURE, PICTURE.transpose(Image.FLIP_LEFT_RIGHT))


@pytest.mark.parametrize(
    "kind",
    [
        "JPEG RGB",
        "JPEG L",
        "JPEG CMYK",
        "PNG P",
        "PNG RGBA",
        "PNG 1",
        "WEBP RGB",
        "TIFF RGB",
        "TIFF LA",
        "TIFF YCbCr",
        "TIFF CMYK",
        "BMP RGB",
        "GIF P",
        "HEIF RGB",
    ],
)
@pytest.mark.parametrize("progressive", [False, True])
def test_each_format_gives_pillows_picture(kind, progressive):
    format, mode = kind.split()
    content = encoded(PICTURE.convert(mode), format, progressive=progressive)
    assert_alike(content, Image.open(io.BytesIO(content)))


def test_transparency_lies_on_white():
    assert_alike(encoded(Image.new("RGBA", (9, 9)), "PNG"), Image.new("RGB", (9, 9), "white"))


@pytest.mark.parametrize(
    ("dtype", "scale", "format"),
    [(np.uint16, 257, "PNG"), (np.uint16, 16, "TIFF"), (np.float32, 1 / 255, "TIFF"), (np.float32, 999, "TIFF")],
)
def test_deep_grey_is_scaled_not_clipped(dtype, scale, format):
    grey = np.array(ImageOps.autocontrast(PICTURE.convert("L"), cutoff=1))
    assert_alike(encoded(Image.fromarray((grey.astype(float) * scale).astype(dtype)), format), grey)


def test_all_eight_orientations_come_upright():
    undo = [
        None,
        Image.FLIP_LEFT_RIGHT,
        Image.ROTATE_180,
        Image.FLIP_TOP_BOTTOM,
        Image.TRANSPOSE,
        Image.ROTATE_90,
        Image.TRANSVERSE,
        Image.ROTATE_270,
    ]
    files = []
    for orientation, turn in enumerate(undo, 1):
        (exif := Image.Exif())[0x0112] = orientation
        files.append(
            encoded(PICTURE if turn is None else PICTURE.transpose(turn), "JPEG", exif=exif, quality=100, subsampling=0)
        )
    assert_alike(PICTURE, *files)


def test_one_pixel_and_a_hundred_million():
    assert_alike(
        *(
            encoded(Image.new("L", size, 90), format)
            for size in ((1, 1), (10_000, 10_000))
            for format in ("PNG", "JPEG")
        )
    )


def test_bad_files_are_skipped_with_their_reason():
    png, jpeg = encoded(PICTURE, "PNG"), encoded(PICTURE, "JPEG")
    header = b"IHDR" + struct.pack(">II", 90_000, 90_000) + png[24:29]
    files = {"a/1.png": png, "b/2.JPG": jpeg, "cut.jpg": jpeg[: len(jpeg) // 2], "cut.png": png[:900], "empty.gif": b""}
    files |= {
        "huge.png": png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:],
        "text.jpg": b"hello",
        "z.jpg": png,
    }
    for name, content in files.items():
        Path("photos", name).parent.mkdir(parents=True, exist_ok=True)
        Path("photos", name).write_bytes(content)
    found = kinlabel.classify("photos", labels_from_folders=True, backbone=TINY)
    assert found.ids == list(files) and found.labels.tolist() == ["a", "b", None, None, None, None, None, "a"]
    assert all(found.notes[2:7]) and "limit" in found.notes[5]


@pytest.mark.parametrize(("precision", "least"), [("f32", 0.999), ("auto", 0.995)])
def test_the_real_backbone_gives_pytorchs_features(precision, least):
    expected = json.loads((FIXTURES / "backbones/expected.json").read_text())["dinov2-small"]
    assert (
        cosines(
            kinlabel.embed([PICTURE], backbone="dinov2-small", precision=precision, preset="paper")[0],
            np.array(expected),
        )
        > least
    )


def test_the_readmes_example():
    run("classify", EXAMPLE / "images", "--labels", EXAMPLE / "labels.csv", "--backbone", "dinov2-small")
    pairs = zip(rows("kinlabel-out/predictions.csv"), rows(EXAMPLE / "truth.csv"), strict=True)
    assert np.mean([ours["label"] == truth["label"] for ours, truth in pairs if ours["status"] != "given"]) > 0.7
