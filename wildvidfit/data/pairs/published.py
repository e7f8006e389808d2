"""VITON-HD, DressCode, ViViD, VVT and TikTok, as they are published. Each reader finds nothing in another's folder."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from wildvidfit.analysis.garment.types import Category
from wildvidfit.data.folders import CLIPS, PHOTOS
from wildvidfit.data.pairs.annotations import ATR, LIP, VITON_HD
from wildvidfit.data.pairs.entries import SPLITS, TEST, TRAIN, Entry, Options, Photo
from wildvidfit.data.pairs.lists import Finder, folded, read_pair_list
from wildvidfit.errors import WildVidFitError
from wildvidfit.files import read_text

CATEGORIES = {"upper_body": Category.UPPER, "lower_body": Category.LOWER, "dresses": Category.DRESS}
FRAME_RATE = 30  # assumed for a folder of frames


def _viton_hd(files: Finder, options: Options) -> Iterator[Entry]:
    for split in SPLITS:
        if not (files.first(f"{split}/image") and files.first(f"{split}/cloth")):
            continue
        for name, listed in read_pair_list(files.place(f"{split}_pairs.txt")):
            person, stem = files.place(f"{split}/image/{name}"), Path(name).stem
            # The published lists pair each person with another's garment. Their own has their name.
            garment = files.first(f"{split}/cloth/{name}") or files.place(f"{split}/cloth/{listed}")
            if folded(listed) != folded(name) and files.first(f"{split}/image/{listed}"):
                garment = files.place(f"{split}/cloth/{name}")
            parse = files.first(f"{split}/image-parse-v3/{stem}.png", f"{split}/image-parse/{stem}.png")
            keypoints = files.first(*(f"{split}/openpose{mark}json/{stem}_keypoints.json" for mark in "_-"))
            mask = files.first(f"{split}/cloth-mask/{garment.name}")
            yield Entry(person, garment, Category.UPPER, split, (Photo(person, parse, keypoints),), VITON_HD, mask)


def _dress_code(files: Finder, options: Options) -> Iterator[Entry]:
    for folder, category in CATEGORIES.items():
        for split, name in ((TRAIN, "train_pairs.txt"), (TEST, "test_pairs_paired.txt")):
            if files.first(f"{folder}/videos") or not (pairs := files.first(f"{folder}/{name}")):
                continue
            for names in read_pair_list(pairs):
                person, garment = (files.place(f"{folder}/images/{name}") for name in names)
                key = person.stem.rpartition("_")[0]
                parse = files.first(f"{folder}/label_maps/{key}_4.png")
                photo = Photo(person, parse, files.first(f"{folder}/keypoints/{key}_2.json"))
                yield Entry(person, garment, category, split, (photo,), ATR)


def _vivid_lists(files: Finder, folder: str) -> dict[str, tuple[str, str]]:
    """For each listed video, its garment photo and its split."""
    listed = {}
    for path in files.inside("") + files.inside(folder):
        name = folded(path.name)
        split = TEST if TEST in name else TRAIN
        if "unpaired" in name or split not in name or any(other in name for other in CATEGORIES.keys() - {folder}):
            continue
        if name.endswith(".txt"):
            for pair in read_pair_list(path):
                video, image = sorted(map(Path, pair), key=lambda item: item.suffix.lower() not in CLIPS)
                listed[folded(video.name)] = image.name, split
        for number, line in enumerate(read_text(path).split("\n") if name.endswith(".jsonl") else [], 1):
            try:
                if line.strip() and folded((row := json.loads(line))["subdir"]) == folder:
                    listed[folded(row["video"])] = row["image"], split
            except (ValueError, KeyError, TypeError) as error:
                raise WildVidFitError(f"{path}, line {number}: expected JSON with subdir, video and image.") from error
    return listed


def _vivid(files: Finder, options: Options) -> Iterator[Entry]:
    for folder, category in CATEGORIES.items():
        if not (files.first(f"{folder}/videos") and files.first(f"{folder}/images")):
            continue
        listed = _vivid_lists(files, folder)
        by_number = {path.stem.partition("_")[0]: path.name for path in reversed(files.inside(f"{folder}/images"))}
        videos = [folded(path.name) for path in files.inside(f"{folder}/videos") if path.suffix.lower() in CLIPS]
        for video in dict.fromkeys([*videos, *listed]):
            number = Path(video).stem.partition("_")[0]
            image, split = listed.get(video, (by_number.get(number, f"{number}.jpg"), TRAIN if listed else None))
            person, garment = files.place(f"{folder}/videos/{video}"), files.place(f"{folder}/images/{image}")
            yield Entry(person, garment, category, split)


def _frames(files: Finder, folder: str, options: Options) -> list[Path]:
    frames = [path for path in files.inside(folder) if path.suffix.lower() in PHOTOS]
    if not frames:
        raise WildVidFitError(f"{files.place(folder)} holds no frames.")
    frames.sort(key=lambda path: [int(digits) for digits in re.findall(r"\d+", path.stem)])
    return frames[:: max(1, round(options.every * FRAME_RATE), -(-len(frames) // options.max_frames))]


def _vvt_garment(files: Finder, clip: str) -> Path:
    """A garment's folder is named for the clip, or for the product before its colour code."""
    keys = (clip, clip.partition("-")[0])
    folders = [f"{root}/{key}" for root in ("clothes_person/img", "lip_clothes_person") for key in keys]
    fronts = [path for folder in folders for path in files.inside(folder) if folded(path.stem).endswith("cloth_front")]
    fronts.sort(key=lambda path: not folded(path.name).startswith(folded(clip)))
    return fronts[0] if fronts else files.place(f"{folders[0]}/cloth_front.jpg")


def _vvt(files: Finder, options: Options) -> Iterator[Entry]:
    for split in SPLITS:
        for root in (f"{split}_frames", f"lip_{split}_frames"):
            for clip in filter(Path.is_dir, files.inside(root)):
                poses = (f"{split}_openpose_json", f"{root}_keypoint")
                photos = tuple(
                    Photo(
                        frame,
                        files.first(f"{root}_parsing/{clip.name}/{frame.stem}_label.png"),
                        files.first(*(f"{folder}/{clip.name}/{frame.stem}_keypoints.json" for folder in poses)),
                    )
                    for frame in _frames(files, f"{root}/{clip.name}", options)
                )
                yield Entry(clip, _vvt_garment(files, clip.name), Category.UPPER, split, photos, LIP)


def _tiktok(files: Finder, options: Options) -> Iterator[Entry]:
    root = "TikTok_dataset" if files.first("TikTok_dataset") else "."
    for clip in files.inside(root):
        at = f"{root}/{clip.name}"
        if re.fullmatch(r"\d{5}", clip.name) and files.first(f"{at}/images"):
            photos = tuple(
                Photo(
                    frame,
                    files.first(f"{at}/parse_lip/{frame.stem}.png"),
                    files.first(f"{at}/openpose_json/{frame.stem}_keypoints.json"),
                )
                for frame in _frames(files, f"{at}/images", options)
            )
            garment = files.first(f"{root}/cloth/{clip.name}.png", f"cloth/{clip.name}.png")
            yield Entry(clip, garment, Category.UPPER if garment else None, None, photos, LIP)


READERS: dict[str, Callable[[Finder, Options], Iterator[Entry]]] = {
    "VITON-HD": _viton_hd,
    "DressCode": _dress_code,
    "ViViD": _vivid,
    "VVT": _vvt,
    "TikTok": _tiktok,
}


def read_published(folder: Path, options: Options) -> tuple[str, list[Entry]] | None:
    """The set's name and entries, if the folder has a layout that we know."""
    files = Finder(folder)
    for name, reader in READERS.items():
        if entries := list(dict.fromkeys(reader(files, options))):
            return name, entries
    return None
