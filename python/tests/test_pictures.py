"""Pictures from phones, microscopes and satellites, against what libheif, tifffile and Pillow make of them."""

import io

import kinlabel
import numpy as np
import pillow_heif
import pytest
import tifffile
from conftest import FIXTURES, TINY, cosines
from PIL import Image, ImageOps

pillow_heif.register_heif_opener()
PICTURE = Image.open(FIXTURES / "backbones/picture.png").convert("RGB")
GREY = np.asarray(ImageOps.autocontrast(PICTURE.convert("L"), cutoff=1))
ORIENTATION = 0x0112


def encoded(picture, format, **options):
    picture.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def tiff(pixels, **options):
    tifffile.imwrite(file := io.BytesIO(), pixels, **options)
    return file.getvalue()


def opened(content):
    return Image.open(io.BytesIO(content))


def turned(orientation):
    exif = Image.Exif()
    exif[ORIENTATION] = orientation
    return exif.tobytes()


def assert_alike(image, expected, least=0.9995):
    assert cosines(*kinlabel.embed([image, expected], backbone=TINY)) > least


@pytest.mark.parametrize("orientation", range(1, 9))
def test_heic_is_turned_and_mirrored_as_by_libheif(orientation):
    content = encoded(PICTURE, "HEIF", exif=turned(orientation), quality=95, chroma=444)
    assert_alike(content, np.asarray(opened(content)))


@pytest.mark.parametrize(("matrix", "full_range"), [(6, 1), (6, 0), (1, 1), (1, 0)])
def test_heic_without_an_nclx_box_takes_its_colours_from_the_stream(matrix, full_range):
    options = {"matrix_coefficients": matrix, "full_range_flag": full_range, "save_nclx_profile": True}
    content = encoded(PICTURE, "HEIF", quality=-1, chroma=444, **options)
    assert b"colrnclx" in content
    without_box = content.replace(b"colrnclx", b"freenclx")
    assert_alike(without_box, np.asarray(opened(without_box)), least=0.9999)


@pytest.mark.parametrize("chroma", [420, 422, 444])
def test_ten_bit_heic_as_cameras_write_it(chroma):
    deep = np.asarray(PICTURE).astype("u2") * 257
    pillow_heif.from_bytes("RGB;16", PICTURE.size, deep.tobytes()).save(file := io.BytesIO(), chroma=chroma, quality=80)
    assert_alike(file.getvalue(), np.asarray(opened(file.getvalue())), least=0.999)


def test_transparent_heic_lies_on_white():
    assert_alike(encoded(Image.new("RGBA", (64, 64)), "HEIF", quality=-1), Image.new("RGB", (64, 64), "white"))


@pytest.mark.parametrize(
    ("dtype", "outlier"), [("u2", 65535), ("u2", 0), ("i2", -32768), ("f4", np.nan), ("f8", -9999)]
)
@pytest.mark.parametrize("pixels", [1, 20])
def test_outliers_do_not_flatten_a_deep_picture(dtype, outlier, pixels):
    deep = (20_000 + 3 * GREY.astype(int)).astype(dtype)
    deep[0, :pixels] = outlier
    expected = GREY.copy()
    expected[0, :pixels] = 255 if outlier > 0 else 0
    assert_alike(tiff(deep), expected)


@pytest.mark.parametrize("options", [{"imagej": True}, {"ome": True}, {"ome": True, "bigtiff": True, "byteorder": ">"}])
def test_channels_on_pages_make_one_picture(options):
    assert_alike(
        tiff(np.moveaxis(np.asarray(PICTURE), 2, 0), photometric="minisblack", metadata={"axes": "CYX"}, **options),
        PICTURE,
    )


def test_the_picture_below_a_thumbnail_is_read():
    with tifffile.TiffWriter(file := io.BytesIO()) as writer:
        writer.write(np.zeros((8, 8, 3), "u1"), subfiletype=1, subifds=1)
        writer.write(np.asarray(PICTURE))
    assert_alike(file.getvalue(), PICTURE)


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_that_lacks_its_last_hundredth_is_read(progressive):
    content = encoded(PICTURE.resize((512, 512)), "JPEG", progressive=progressive, quality=95)
    assert_alike(content[: len(content) * 99 // 100], content, least=0.999)


def test_subsampled_cmyk_is_read():
    content = encoded(PICTURE.resize((256, 256)).convert("CMYK"), "JPEG", subsampling=2)
    assert_alike(content, opened(content))


@pytest.mark.parametrize("reduction", [2, 4, 8])
def test_a_large_jpeg_decoded_at_reduced_scale_gives_pillows_features(reduction):
    side = 2 * 256 * reduction + 5
    content = encoded(PICTURE.resize((side + 100, side)), "JPEG", exif=turned(6))
    assert_alike(content, opened(content))


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(encoded(PICTURE, "JPEG", exif=turned(6)), id="turned JPEG"),
        pytest.param(encoded(PICTURE, "TIFF", exif=turned(3)), id="turned TIFF"),
        pytest.param(encoded(Image.fromarray(GREY.astype("u2") * 257), "PNG"), id="16 bits"),
        pytest.param(tiff(GREY.astype("u2") * 16, byteorder=">"), id="12 bits"),
        pytest.param(tiff(GREY.astype("f4") / 255), id="float"),
        pytest.param(encoded(Image.fromarray(np.dstack([PICTURE, GREY])), "PNG"), id="alpha"),
    ],
)
def test_a_pillow_image_gives_the_features_of_its_file(content):
    assert_alike(opened(content), content)
