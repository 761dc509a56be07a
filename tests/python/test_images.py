"""Reading and preprocessing images, against transformers and Pillow."""

import io
import struct
import zlib

import numpy as np
import pytest
import transformers
import weft
from encoder_checkpoints import picture, save_image_model
from json_files import write_json
from PIL import Image, PngImagePlugin
from transformers.image_utils import load_image

ORIENTATION = 0x112


def encoded(image, kind, **options):
    contents = io.BytesIO()
    image.save(contents, kind, **options)
    return contents.getvalue()


def assert_read_as_transformers_does(contents):
    expected = np.asarray(load_image(Image.open(io.BytesIO(contents))))
    np.testing.assert_array_equal(weft.Image(contents).pixels(), expected)


def png(width, height, depth, colour_type, rows, interlaced=False):
    """For the kinds that Pillow reads but cannot write."""

    def chunk(name, data):
        return (
            struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))
        )

    header = struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, interlaced)
    data = zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))
    return (
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", data) + chunk(b"IEND", b"")
    )


@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [
        ("JPEG", "RGB", {}),
        ("JPEG", "RGB", {"progressive": True, "subsampling": 1}),
        ("JPEG", "RGB", {"keep_rgb": True, "restart_marker_rows": 1}),
        ("JPEG", "L", {}),
        *[("PNG", mode, {}) for mode in ["1", "L", "LA", "P", "RGB", "RGBA"]],
        ("PNG", "P", {"transparency": 3}),
        ("PNG", "P", {"bits": 4}),
        ("PNG", "RGB", {"transparency": (1, 2, 3)}),
    ],
)
def test_formats(kind, mode, options):
    image = picture(37, 22).convert(mode)
    if mode.endswith("A"):
        image.putalpha(picture(37, 22, seed=1).convert("L"))
    assert_read_as_transformers_does(encoded(image, kind, **options))


@pytest.mark.parametrize("transform", [0, 2], ids=["CMYK", "YCCK"])
def test_inks(rng, transform):
    inks = Image.frombytes("CMYK", (37, 22), rng.bytes(37 * 22 * 4))
    contents = bytearray(encoded(inks, "JPEG"))
    contents[contents.index(b"Adobe") + 11] = transform
    assert_read_as_transformers_does(bytes(contents))


@pytest.mark.parametrize(("colour_type", "channels"), [(0, 1), (2, 3), (4, 2), (6, 4)])
def test_sixteen_bits(rng, colour_type, channels):
    rows = rng.integers(512 if channels == 1 else 65536, size=(5, 7, channels)).astype(">u2")
    assert_read_as_transformers_does(png(7, 5, 16, colour_type, rows))


def test_interlaced():
    pixels = np.asarray(picture(19, 13))
    passes = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
    rows = [row for y, x, dy, dx in [*passes, (1, 0, 2, 1)] for row in pixels[y::dy, x::dx]]
    np.testing.assert_array_equal(weft.Image(png(19, 13, 8, 2, rows, True)).pixels(), pixels)


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
@pytest.mark.parametrize("orientation", range(10))
def test_orientation(kind, orientation):
    exif = Image.Exif()
    exif.endian = "<>"[orientation % 2]
    exif[0x10F], exif[ORIENTATION] = "a maker", orientation
    assert_read_as_transformers_does(encoded(picture(9, 5), kind, exif=exif))


def test_orientation_in_xmp():
    assert_read_as_transformers_does(
        encoded(picture(9, 5), "JPEG", xmp=b'<a tiff:Orientation="6"/>')
    )


@pytest.mark.parametrize("compressed", [False, True])
def test_orientation_as_imagemagick_keeps_it(compressed):
    exif = Image.Exif()
    exif[ORIENTATION] = 6
    text = PngImagePlugin.PngInfo()
    text.add_text("Raw profile type exif", "\nexif\n32\n" + exif.tobytes().hex("\n", 9), compressed)
    contents = encoded(picture(9, 5), "PNG", pnginfo=text)
    assert weft.Image(contents).pixels().shape == (9, 5, 3)
    assert_read_as_transformers_does(contents)


def test_text_past_the_limits_is_skipped():
    text = PngImagePlugin.PngInfo()
    text.add_text("long", "a" * 2**22)
    text.add_itxt("XML:com.adobe.xmp", '<a tiff:Orientation="6"/>' + " " * 2**22, zip=True)
    for _ in range(200):
        text.add_text("short", "a", zip=True)
    contents = encoded(picture(9, 5), "PNG", pnginfo=text)
    np.testing.assert_array_equal(weft.Image(contents).pixels(), picture(9, 5))


def test_a_jpeg_of_endless_scans():
    contents = encoded(picture(9, 5), "JPEG", progressive=True)
    first = contents.index(b"\xff\xda")
    scan = contents[first : contents.index(b"\xff\xc4", first)]
    with pytest.raises(OSError, match="over 100 scans"):
        weft.Image(contents[:first] + scan * 100 + contents[first:])


def test_other_sources(tmp_path):
    image = picture(9, 5)
    path = tmp_path / "a PNG, named é.jpg"
    image.save(path, "PNG")
    pixels = np.asarray(image)
    for source in [path, str(path), image, pixels, np.asarray(image.convert("RGBA"))]:
        np.testing.assert_array_equal(weft.Image(source).pixels(), pixels)
    np.testing.assert_array_equal(weft.Image(pixels[::-1, :, 0]).pixels(), pixels[::-1, :, [0] * 3])


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_a_cut_file_is_refused(kind):
    contents = encoded(picture(64, 64), kind)
    for length in range(4, len(contents) - 16, 61):
        with pytest.raises(OSError, match=f"damaged.* {kind}"):
            weft.Image(contents[:length])


@pytest.mark.parametrize(
    ("source", "error", "message"),
    [
        (b"", OSError, "not a JPEG or PNG"),
        (encoded(picture(4, 4), "GIF"), OSError, "not a JPEG or PNG"),
        (png(60000, 60000, 8, 2, []), OSError, "too large: 60000 x 60000"),
        (png(10**8, 1, 16, 6, []), OSError, "too large: 100000000 x 1"),
        ("missing.png", FileNotFoundError, "missing.png: no such file"),
        (".", OSError, "is a folder"),
        (np.zeros((4, 4, 3)), TypeError, "float64"),
        (np.zeros((3, 8, 8), np.uint8), ValueError, r"\(3, 8, 8\)"),
        (np.zeros((0, 8), np.uint8), ValueError, "at least one pixel"),
        (3, TypeError, "int is not an image"),
    ],
    ids=range(10),
)
def test_bad_sources(source, error, message):
    with pytest.raises(error, match=message):
        weft.Image(source)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("resnet")
    save_image_model(folder, "resnet")
    return folder


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("ConvNext", {"size": 48, "image_mean": [0.4, 0.5, 0.6], "image_std": [0.2, 0.3, 0.4]}),
        ("ConvNext", {"size": {"shortest_edge": 33}, "crop_pct": 0.7, "resample": 2}),
        ("ConvNext", {}),
        ("ViT", {}),
        *[("ViT", {"size": {"height": 32, "width": 16}, "resample": n}) for n in range(6)],
        ("ViT", {"size": {"shortest_edge": 20}, "do_rescale": False, "do_normalize": False}),
        ("ViT", {"do_resize": False, "do_center_crop": True, "crop_size": 24}),
        ("DeiT", {"size": 40, "crop_size": 35, "rescale_factor": 0.01}),
    ],
)
def test_preprocessing(folder, cpu, kind, settings):
    config = settings | {"image_processor_type": f"{kind}ImageProcessor"}
    write_json(folder / "preprocessor_config.json", config)
    model = weft.Classifier.from_pretrained(folder, device=cpu)
    processor = getattr(transformers, f"{kind}ImageProcessorPil")(**settings)
    for width, height in [(641, 480), (30, 45), (5, 9), (1, 1), (4, 501), (300, 7), (224, 224)]:
        image = picture(width, height)
        expected = processor(image, return_tensors="np")["pixel_values"][0]
        np.testing.assert_allclose(model.preprocess(image), expected, rtol=0, atol=2e-6)


@pytest.mark.parametrize(
    ("file", "settings"),
    [
        ("preprocessor_config.json", {"size": {"shortest_edge": 13000}}),
        ("preprocessor_config.json", {"size": 9, "do_center_crop": True, "crop_size": 13000}),
        ("config.json", {"id2label": None, "num_labels": 2 * 10**9}),
    ],
)
def test_absurd_sizes(tmp_path, file, settings):
    write_json(tmp_path / "config.json", {"model_type": "vit"})
    write_json(tmp_path / file, {"model_type": "vit"} | settings)
    with pytest.raises(OSError, match="must be at most"):
        weft.Classifier.from_pretrained(tmp_path, device="cpu")
