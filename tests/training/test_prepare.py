import csv
import json
import shutil

import cv2
import numpy as np
import pair_files
import pytest
import torch
from pair_files import BLUE, GREEN, PARTS, POSE, RED, person, put, shop_photo

from wildvidfit.analysis.body import PALMS, Part
from wildvidfit.analysis.garment.types import Category
from wildvidfit.analysis.geometry import warped, warped_labels
from wildvidfit.data.pairs import maker
from wildvidfit.data.pairs.annotations import read_keypoints
from wildvidfit.data.pairs.entries import Entry, Options
from wildvidfit.data.pairs.examples import NO_AUGMENTATION, Augmentation, example
from wildvidfit.data.pairs.prepare import assign_splits, find_entries, prepare
from wildvidfit.data.pairs.prepared import PreparedSet
from wildvidfit.data.pairs.worn import flattened
from wildvidfit.errors import WildVidFitError
from wildvidfit.media.stills import read_image

pytestmark = pytest.mark.usefixtures("drawn_networks")
CPU = torch.device("cpu")


@pytest.fixture
def raw(tmp_path):
    return tmp_path / "raw"


@pytest.fixture
def run(raw, tmp_path):
    return lambda **options: prepare(raw, tmp_path / "set", Options(**{"test_share": 0} | options), CPU)


def records(tmp_path):
    return [json.loads(line) for line in (tmp_path / "set/index.jsonl").read_text().splitlines()]


def colours(sample):
    """Of the top on the person, and of the garment's photo."""
    top = read_image(sample.parts).image[..., 0] == Part.TOP
    cloth = read_image(sample.garment_mask).image[..., 0] > 250
    return np.median(read_image(sample.person).image[top], 0), np.median(read_image(sample.garment).image[cloth], 0)


def pairs(raw):
    entries = find_entries(raw, raw.parent / "set", Options(), None)[1]
    return [(e.person.name, e.garment and e.garment.name, e.category, e.split) for e in entries]


@pytest.mark.parametrize(
    ("make", "layout", "counts"),
    [
        (pair_files.viton_hd, "VITON-HD", (2, 1, 0)),
        (pair_files.dress_code, "DressCode", (2, 1, 0)),
        (pair_files.vivid, "ViViD", (2, 1, 0)),
        (pair_files.vvt, "VVT", (2, 1, 0)),
        (pair_files.tiktok, "TikTok", (3, 0, 3)),
    ],
)
def test_each_published_layout_pairs_people_with_their_own_garments(raw, run, tmp_path, make, layout, counts):
    make(raw)
    made = run()
    assert (made.layout, (made.train, made.test, made.worn)) == (layout, counts)
    for sample in PreparedSet(tmp_path / "set").samples:
        worn, shown = colours(sample)
        assert worn == pytest.approx(shown, abs=12)
        assert (sample.split == "test") == (worn.argmax() == 2 and layout != "TikTok")
        assert sample.pose.torso_length == pytest.approx(POSE.torso_length, abs=0.5)
        assert Part.NECK in read_image(sample.parts).image


def test_a_set_with_its_own_labels_needs_no_analyser(raw, run, monkeypatch):
    monkeypatch.setattr(maker, "Analyser", None)
    pair_files.dress_code(raw)
    assert run().train == 2


@pytest.mark.parametrize("order", [pair_files.BODY_18, pair_files.BODY_25])
def test_openpose_joints_keep_their_sides(tmp_path, order):
    pose = read_keypoints(put(tmp_path / "a.json", pair_files.openpose(order)), 192)
    assert pose.joints[: PALMS[0]] == pytest.approx(POSE.joints[: PALMS[0]])
    assert pose.joints[PALMS] == pytest.approx(POSE.joints[PALMS], abs=1)
    assert pose.facing == 0
    assert read_keypoints(put(tmp_path / "b.json", pair_files.openpose(order.replace("L_HIP", "-"))), 192) is None


def test_garments_are_matched_by_name(raw):
    people = ["people/Red Tee_1.jpg", "people/red-tee-long 2.jpg", "blue/IMG_1.jpg", "x_person.jpg", "red teen.jpg"]
    for name in [*people, "Garments/red_tee.png", "Garments/red_tee_long.png", "blue/garment.png", "x_cloth.jpg"]:
        put(raw / name, shop_photo())
    assert {row[:2] for row in pairs(raw)} == {
        ("Red Tee_1.jpg", "red_tee.png"),
        ("red-tee-long 2.jpg", "red_tee_long.png"),
        ("IMG_1.jpg", "garment.png"),
        ("x_person.jpg", "x_cloth.jpg"),
        ("red teen.jpg", None),
    }


TABLE = "person,garment,category,split\npeople/a.jpg,tops/é 1.jpg,upper,train\nb.jpg,,dress,test\n"
SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "excel": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "blank rows": lambda text: ("\n" + text.replace("\n", "\n\n \n")).encode(),
    "upper case": lambda text: text.upper().encode(),
    "title": lambda text: ("# Spring shoot\n" + text).encode(),
}
TABLES = {
    "semicolons": lambda text: (text.replace(",", ";") + ";;;\n").encode(),
    "tabs": lambda text: text.replace(",", "\t").encode(),
    "windows paths": lambda text: text.replace("/", "\\").replace(",", ", ").encode(),
    "other headings": lambda text: text.replace("person,garment", "Model photo,Garment image").encode(),
}


@pytest.mark.parametrize("form", SAVED | TABLES)
def test_a_csv_reads_the_same_however_it_was_saved(raw, form):
    for name in ("people/a.jpg", "people/b.jpg", "tops/é 1.jpg"):
        put(raw / name, shop_photo())
    (raw / "Pairs.CSV").write_bytes((SAVED | TABLES)[form](TABLE))
    assert pairs(raw) == [("a.jpg", "é 1.jpg", "upper", "train"), ("b.jpg", None, "dress", "test")]


@pytest.mark.parametrize("form", [*SAVED.values(), lambda text: text.replace(" ", ";").encode()])
def test_a_pair_list_reads_the_same_however_it_was_saved(raw, form):
    clean = pairs(pair_files.viton_hd(raw))
    (raw / "train_pairs.txt").write_bytes(form((raw / "train_pairs.txt").read_text()))
    assert pairs(raw) == clean


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("a.jpg,b.jpg\n", "needs a header row"),
        ("person,garment\n,b.jpg\n", "line 2: the person is missing"),
        ("person,garment,category\na.jpg,,hat\n", "line 2: the category 'hat'"),
        ("person,garment,split\nx/a.jpg,,train\nx/a.jpg,,test\n", "line 3: x/a.jpg is listed for both"),
        ("person,garment\na.jpg,\n", "line 2: 'a.jpg' could be"),
    ],
)
def test_a_faulty_csv_names_the_line(raw, run, table, message):
    for name in ("x/a.jpg", "y/a.jpg"):
        put(raw / name, person())
    put(raw / "pairs.csv", table)
    with pytest.raises(WildVidFitError, match=message):
        run()


def test_each_skipped_file_and_frame_is_reported_with_its_cause(raw, run, tmp_path):
    blurred = cv2.GaussianBlur(person(scene=3), (0, 0), 4)
    files = {
        "a.jpg": person(),
        "a_copy.png": person(),
        "blank.jpg": np.full((64, 48, 3), 200, np.uint8),
        "broken.jpg": "not a picture",
        "clip.mp4": [person(GREEN, 1), person(GREEN, 1), blurred, np.zeros_like(blurred), person(GREEN, 2)],
        "far.png": person()[::4, ::4],
        "garments/unworn.jpg": shop_photo(),
        "garments/white.png": shop_photo(255),
        "white_1.jpg": person(BLUE, 4),
        "notes.txt": "notes",
        ".DS_Store": "litter",
    }
    for name, content in files.items():
        put(raw / name, content)
    assert run().train == 3
    with (tmp_path / "set/skipped.csv").open(encoding="utf-8-sig") as file:
        causes = {(row["file"], row["frame"]): row["cause"] for row in csv.DictReader(file)}
    expected = {
        ("a_copy.png", ""): "same as a.jpg",
        ("blank.jpg", ""): "nobody",
        ("broken.jpg", ""): "Cannot read",
        ("clip.mp4", "1"): "same as frame 0",
        ("clip.mp4", "2"): "blurred",
        ("clip.mp4", "3"): "nobody",
        ("far.png", ""): "too small",
        ("garments/unworn.jpg", ""): "no person",
        ("white_1.jpg", ""): "white.png shows no garment",
        ("notes.txt", ""): "not a photo",
    }
    assert causes.keys() == expected.keys()
    assert all(cause in causes[key] for key, cause in expected.items())
    assert read_image(tmp_path / "set/contact-sheet.jpg").image.shape[1] > 9 * 144


def test_a_clips_garment_comes_from_another_frame_that_shows_the_same_one(raw, run, tmp_path):
    put(raw / "clip.mp4", [person(RED, 0), person(RED, 1), person(RED, 2), person(BLUE, 3)])
    run()
    assert [record["garment"] == records(tmp_path)[1]["garment"] for record in records(tmp_path)[2:]] == [True, False]
    for sample in PreparedSet(tmp_path / "set").samples:
        assert colours(sample)[0] == pytest.approx(colours(sample)[1], abs=12)


@pytest.mark.parametrize("seed", range(5))
def test_no_clip_lies_on_both_sides_and_new_files_move_none(tmp_path, seed):
    numbers = np.random.default_rng(seed).integers(0, 60, (80, 2))
    entries = [Entry(tmp_path / f"{a}.mp4", tmp_path / f"{b}.jpg" if b % 3 else None) for a, b in numbers]
    splits = assign_splits(entries, tmp_path, 0.3)
    assert set(splits) == {"train", "test"}
    assert len({(entry.person, split) for entry, split in zip(entries, splits, strict=True)}) == len(set(numbers[:, 0]))
    assert assign_splits(entries[:40], tmp_path, 0.3) == splits[:40]
    assert assign_splits(entries[:1], tmp_path, 0.9999) == ["train"]


def test_a_second_run_does_only_what_is_left(raw, run, tmp_path, monkeypatch):
    for scene in range(3):
        put(raw / f"{scene}.jpg", person(scene=scene))
    run()
    whole = records(tmp_path)
    shutil.rmtree(tmp_path / "set")
    made, make = [], maker.Maker.make

    def make_until_stopped(self, entry, folder):
        made.append(entry.person.name)
        if made == ["0.jpg", "1.jpg"]:
            raise KeyboardInterrupt
        return make(self, entry, folder)

    monkeypatch.setattr(maker.Maker, "make", make_until_stopped)
    with pytest.raises(KeyboardInterrupt):
        run()
    with pytest.raises(WildVidFitError, match="not finished"):
        PreparedSet(tmp_path / "set")
    run()
    assert (made, records(tmp_path)) == (["0.jpg", "1.jpg", "1.jpg", "2.jpg"], whole)
    put(raw / "0.jpg", person(BLUE, 5))
    (raw / "1.jpg").unlink()
    assert (run().train, made[4:]) == (2, ["0.jpg"])
    assert len(list((tmp_path / "set/items").iterdir())) == 2


def test_the_output_is_never_another_folders_files(raw, run, tmp_path):
    put(raw / "a.jpg", person())
    put(tmp_path / "other/b.jpg", person())
    run()
    cases = [(raw, tmp_path / "other", "not a prepared set"), (raw, raw, "holds the input")]
    for source, output, message in [*cases, (tmp_path / "other", tmp_path / "set", "made from")]:
        with pytest.raises(WildVidFitError, match=message):
            prepare(source, output, Options(), CPU)
    assert [prepare(raw, raw / "inside", Options(), CPU).skips for _ in range(2)] == [[], []]


def test_a_later_format_and_a_damaged_index_are_named(raw, run, tmp_path):
    put(raw / "a.jpg", person())
    run()
    put(tmp_path / "set/index.jsonl", json.dumps(records(tmp_path)[0]) + '\n{"person": "a.jpg"}\n')
    with pytest.raises(WildVidFitError, match=r"index\.jsonl, line 2"):
        PreparedSet(tmp_path / "set")
    put(tmp_path / "set/wildvidfit-set.json", '{"version": 2}')
    with pytest.raises(WildVidFitError, match="format 2"):
        PreparedSet(tmp_path / "set")


def test_a_flattened_garment_does_not_show_the_pose_or_the_hand_that_hid_it():
    upright = flattened(person(), PARTS, POSE, Category.UPPER)
    image, parts = person(), PARTS.copy()
    image[85:100, 90:125], parts[85:100, 90:125] = GREEN, Part.HANDS
    lean = cv2.getRotationMatrix2D((96, 100), 25, 1)
    size = (192, 256)
    leaning = flattened(warped(image, lean, size), warped_labels(parts, lean, size), POSE.moved(lean), Category.UPPER)
    first, second = (cv2.resize(alpha, (64, 64)) > 0.5 for _, alpha in (upright, leaning))
    assert (first & second).sum() / (first | second).sum() > 0.88
    assert abs(leaning[0][leaning[1] == 1] - np.array(RED)).max() < 45
    assert flattened(person(), np.minimum(PARTS, Part.FACE), POSE, Category.UPPER) is None


@pytest.mark.parametrize("seed", range(6))
def test_augmentation_keeps_person_mask_and_garment_in_step(raw, run, tmp_path, seed):
    image = person()
    image[:, :96][PARTS[:, :96] == Part.TOP] = BLUE
    put(raw / "a.png", image)
    run()
    (sample,) = PreparedSet(tmp_path / "set").samples
    plain, dyed = (
        example(sample, (96, 128), (64, 64), Augmentation(recolour=chance), np.random.default_rng(seed))
        for chance in (0, 1)
    )

    def side_of_blue(picture):
        red, blue = (np.nonzero(abs(picture - np.array(colour)).max(2) < 30)[1].mean() for colour in (RED, BLUE))
        return np.sign(blue - red)

    assert side_of_blue(plain.image) == side_of_blue(plain.garment)
    assert plain.mask[abs(plain.image - np.array(RED)).max(2) < 20].mean() > 0.98
    assert plain.pose[plain.mask].any(1).mean() > 0.1
    swatch = np.median(dyed.garment[28:36, 22:26], (0, 1))
    assert abs(swatch - [RED, BLUE]).max(1).min() > 25
    assert (abs(dyed.image[dyed.mask] - swatch).max(1) < 25).mean() > 0.1
    still = example(sample, (96, 128), (64, 64), NO_AUGMENTATION, np.random.default_rng(seed))
    assert abs(still.garment.astype(int) - plain.garment).mean() > 2
