import numpy as np
import pytest
from media_files import COLOURS, card, copy, make_clip, quarters, times
from PIL import ExifTags, Image, ImageCms, ImageOps

from wildvidfit.errors import WildVidFitError
from wildvidfit.media import stills
from wildvidfit.media.source import open_source
from wildvidfit.media.stills import read_image


@pytest.mark.parametrize(
    ("name", "mode", "kind"),
    [
        ("a.png", "P", None),
        ("a.png", "RGBA", None),
        ("a.jpg", "CMYK", None),
        ("a.tif", "CMYK", None),
        ("a.jpg", "RGB", "PNG"),
        ("a.mp4", "RGB", "JPEG"),
        ("a", "RGB", "WEBP"),
        ("a.heic", "RGB", None),
        ("a.avif", "RGB", None),
        ("a.gif", "P", None),
        ("a.bmp", "RGB", None),
    ],
)
def test_every_form_reads_like_the_clean_one(tmp_path, name, mode, kind):
    Image.fromarray(card()).convert(mode, palette=Image.Palette.ADAPTIVE).save(tmp_path / name, kind)
    picture = read_image(tmp_path / name)
    assert (picture.name, picture.alpha, picture.image.dtype) == (name, None, np.uint8)
    assert quarters(picture.image) == pytest.approx(COLOURS, abs=6)
    assert open_source(tmp_path / name).is_still


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif"])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
def test_exif_orientation_is_applied(tmp_path, suffix, orientation, turns):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(np.rot90(card(), turns)).save(path := tmp_path / f"a{suffix}", exif=exif)
    with Image.open(path) as opened:
        for item in (path, opened):
            assert read_image(item).image.shape == (48, 64, 3)
            assert quarters(read_image(item).image) == pytest.approx(COLOURS, abs=6)


def test_sixteen_bits_are_scaled_not_clipped(tmp_path):
    Image.fromarray(np.full((8, 8), 100 * 257, np.uint16)).save(tmp_path / "a.png")
    assert (read_image(tmp_path / "a.png").image == 100).all()


def test_a_colour_profile_is_honoured_and_a_damaged_one_ignored(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    red_and_blue_swapped = srgb.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    Image.fromarray(card()[..., ::-1]).save(tmp_path / "a.png", icc_profile=red_and_blue_swapped)
    Image.fromarray(card()).save(tmp_path / "b.png", icc_profile=b"damaged")
    for name in ("a.png", "b.png"):
        assert quarters(read_image(tmp_path / name).image) == pytest.approx(COLOURS, abs=2)


def cut_out():
    pixels = np.dstack([card(), np.full((48, 64), 255, np.uint8)])
    pixels[:24, :32] = 0
    return Image.fromarray(pixels)


@pytest.mark.parametrize("form", [lambda image: image, lambda image: image.quantize(), lambda i: i.convert("LA")])
def test_transparency_is_a_mask_and_flattens_to_white(tmp_path, form):
    form(cut_out()).save(tmp_path / "a.png")
    picture = read_image(tmp_path / "a.png")
    assert picture.alpha.dtype == np.float32
    assert quarters(picture.alpha).tolist() == [[0, 1], [1, 1]]
    assert (picture.on_white()[:24, :32] == 255).all()
    assert (picture.on_white()[24:] == picture.image[24:]).all()


@pytest.mark.parametrize("suffix", [".png", ".webp", ".tif", ".heic", ".JPG"])
def test_a_photo_gives_a_photo_marked_as_edited_with_no_place(tmp_path, suffix):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitudeRef] = "N"
    cut_out().save(tmp_path / "in.png", exif=exif)
    notes = copy(tmp_path / "in.png", output := tmp_path / f"out{suffix}")
    result = read_image(output)
    assert quarters(result.on_white()) == pytest.approx(quarters(read_image(cut_out()).on_white()), abs=4)
    assert (result.alpha is None) == ("no transparency" in notes) == (suffix == ".JPG")
    with Image.open(output) as image:
        assert "Edited" in image.getexif()[ExifTags.Base.ImageDescription]
        assert ExifTags.IFD.GPSInfo not in image.getexif()


@pytest.mark.parametrize("name", ["试穿 café (1)", "50%d off #1", "-x", "a'b&c"])
def test_any_file_name_works(tmp_path, name):
    Image.fromarray(card()).save(tmp_path / f"{name}.png")
    copy(tmp_path / f"{name}.png", tmp_path / name / f"{name}.png")
    assert (read_image(tmp_path / name / f"{name}.png").image == card()).all()
    copy(make_clip(tmp_path / "in.mp4").rename(tmp_path / f"{name}.MP4"), tmp_path / name / f"{name}.MP4")
    assert len(times(tmp_path / name / f"{name}.MP4")) == 12


def test_arrays_and_images_are_read_and_not_shared():
    array = card()
    for item in (array, array / 255, array.astype(np.uint16) * 257, array.astype(int), Image.fromarray(array)):
        image = read_image(item).image
        assert (image == card()).all()
        assert not np.shares_memory(image, array)
    assert (read_image(array[..., 0]).image == ImageOps.grayscale(Image.fromarray(array[..., 0])).convert("RGB")).all()


@pytest.mark.parametrize(
    ("item", "message"),
    [
        (np.zeros((3, 8, 8), np.uint8), "height x width x 3"),
        (np.zeros((0, 8, 3), np.uint8), "height x width x 3"),
        (np.full((8, 8, 3), 200.0), "between 0 and 1"),
        (np.full((8, 8, 3), np.nan), "between 0 and 1"),
        (7, "not int"),
    ],
)
def test_what_is_not_an_image_is_refused(item, message):
    with pytest.raises(WildVidFitError, match=message):
        read_image(item)


def test_damaged_and_huge_files_are_named(tmp_path, monkeypatch):
    Image.effect_noise((200, 200), 50).save(tmp_path / "a.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "a.jpg").read_bytes()[:4000])
    with pytest.raises(WildVidFitError, match=r"cut\.jpg.*truncated"):
        read_image(tmp_path / "cut.jpg")
    monkeypatch.setattr(stills, "MAX_PIXELS", 30000)
    with pytest.raises(WildVidFitError, match=r"a\.jpg has over"):
        read_image(tmp_path / "a.jpg")
