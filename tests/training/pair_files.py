"""Folders in each published layout, drawn here, and stand-ins for the two networks that read pictures."""

import json
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
from PIL import Image
from small_models import draw_person, make_garment, standing_pose

from wildvidfit.analysis.body import Joint, Part
from wildvidfit.analysis.garment.types import Kind
from wildvidfit.data.pairs.annotations import ATR, LIP, VITON_HD
from wildvidfit.errors import WildVidFitError
from wildvidfit.media.sink import open_sink
from wildvidfit.media.source import open_source

PARTS, POSE = draw_person(), standing_pose()
RED, GREEN, BLUE = (200, 40, 40), (40, 180, 60), (40, 60, 200)
BODY_18 = (
    "NOSE - R_SHOULDER R_ELBOW R_WRIST L_SHOULDER L_ELBOW L_WRIST R_HIP R_KNEE R_ANKLE L_HIP L_KNEE L_ANKLE - - - -"
)
BODY_25 = BODY_18.replace("R_HIP", "- R_HIP") + " -" * 6


def person(colour=RED, scene=0):
    """Someone in a top of that colour, 192 x 256. Each scene has its own backdrop."""
    palette = np.full((len(Part), 3), (190, 150, 120), np.uint8)
    palette[[Part.BACKGROUND, Part.TOP, Part.TROUSERS]] = (
        np.random.default_rng(scene).integers(60, 230, 3),
        colour,
        [50] * 3,
    )
    grain = np.random.default_rng(scene).integers(-14, 15, (128, 96, 1)).repeat(2, 0).repeat(2, 1)
    return (palette[PARTS] + grain).astype(np.uint8)


def shop_photo(colour=RED):
    image = np.full((128, 96, 3), 255, np.uint8)
    image[20:110, 18:78] = colour
    return image


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        path.write_text(content, encoding="utf-8")
    elif isinstance(content, list):
        source = open_source(content, frame_rate=2)
        with open_sink(source, path) as sink:
            for frame in source.frames():
                sink.write(frame, frame.image)
    else:
        Image.fromarray(content).save(path, quality=95)
    return path


def parse(table):
    nearest = {Part.HANDS: Part.ARMS, Part.NECK: Part.NECK if Part.NECK in table else Part.FACE}
    return np.array([table.index(nearest.get(part, part)) if part in PARTS else 0 for part in Part], np.uint8)[PARTS]


def points(order, scale=1):
    names = [name.replace("R_", "RIGHT_").replace("L_", "LEFT_") for name in order.split()]
    return [[0, 0, 0] if name == "-" else [*(scale * POSE.joints[Joint[name]]).tolist(), 0.8] for name in names]


def openpose(order=BODY_25):
    return json.dumps({"people": [{"pose_keypoints_2d": np.ravel(points(order)).tolist()}]})


def viton_hd(root):
    for split, colours in (("train", {"01_00": RED, "02_00": GREEN}), ("test", {"03_00": BLUE})):
        for name, colour in colours.items():
            put(root / split / f"image/{name}.jpg", person(colour))
            put(root / split / f"cloth/{name}.jpg", shop_photo(colour))
            put(root / split / f"image-parse-v3/{name}.png", parse(VITON_HD))
            put(root / split / f"openpose_json/{name}_keypoints.json", openpose())
        unpaired = zip(colours, reversed(colours), strict=True)
        put(root / f"{split}_pairs.txt", "".join(f"{a}.jpg {b}.jpg\n" for a, b in unpaired))
    return root


def dress_code(root):
    for name, colour in {"01": RED, "02": GREEN, "03": BLUE}.items():
        put(root / f"upper_body/images/{name}_0.jpg", person(colour))
        put(root / f"upper_body/images/{name}_1.jpg", shop_photo(colour))
        put(root / f"upper_body/label_maps/{name}_4.png", parse(ATR))
        rows = [[*point, row] if point[2] else [-1, -1, 0, -1] for row, point in enumerate(points(BODY_18, 2))]
        put(root / f"upper_body/keypoints/{name}_2.json", json.dumps({"keypoints": rows}))
    put(root / "upper_body/train_pairs.txt", "01_0.jpg\t01_1.jpg\n02_0.jpg\t02_1.jpg\n")
    put(root / "upper_body/test_pairs_paired.txt", "03_0.jpg\t03_1.jpg\n")
    put(root / "upper_body/test_pairs_unpaired.txt", "03_0.jpg\t01_1.jpg\n")
    return root


def vivid(root):
    for scene, (name, colour) in enumerate({"1": RED, "10": GREEN, "3": BLUE}.items()):
        put(root / f"upper_body/videos/{name}_detail.mp4", [person(colour, scene)] * 2)
        put(root / f"upper_body/images/{name}_in_xl.jpg", shop_photo(colour))
    for name, image in (("test_data_180", "3"), ("test_data_180_unpaired", "1")):
        row = {"subdir": "upper_body", "video": "3_detail.mp4", "image": f"{image}_in_xl.jpg", "front_seqs": [0, 2]}
        put(root / f"{name}.jsonl", json.dumps(row) + "\n")
    return root


def vvt(root):
    clips = [("train", "ab1-k11", RED), ("train", "ab1-m12", GREEN), ("test", "cd2-k11", BLUE)]
    for scene, (split, clip, colour) in enumerate(clips):
        for frame in ("frame_000", "frame_001"):
            put(root / f"{split}_frames/{clip}/{frame}.png", person(colour, scene))
            put(root / f"{split}_frames_parsing/{clip}/{frame}_label.png", parse(LIP))
        folder = root / "clothes_person/img" / clip[:3].upper()
        put(folder / f"{clip.upper()}@10=cloth_front.jpg", shop_photo(colour))
        put(folder / f"{clip.upper()}@10=cloth_front_mask.jpg", shop_photo(0))
    return root


def tiktok(root):
    for scene, colour in enumerate((RED, GREEN, BLUE)):
        put(root / f"TikTok_dataset/0000{scene}/images/0001.png", person(colour, scene))
        put(root / f"TikTok_dataset/0000{scene}/masks/0001.png", (PARTS > 0) * np.uint8(255))
    return root


class DrawnAnalyser:
    """Finds the drawn person in any picture that is not blank."""

    def __init__(self, device):
        pass

    def people(self, image):
        scale = len(image) / len(PARTS)

        def parts_in(size):
            return cv2.resize(PARTS, size, interpolation=cv2.INTER_NEAREST_EXACT)

        found = SimpleNamespace(pose=POSE.moved(np.eye(2, 3) * scale), parts_in=parts_in)
        return [found] if image.std((0, 1)).max() > 5 else []


class DrawnCutter:
    def __init__(self, device):
        pass

    def cut(self, picture, category=None):
        if not (cloth := picture.image.min(2) < 240).any():
            raise WildVidFitError(f"{picture.name} shows no garment.")
        kind = next(kind for kind in Kind if category in (None, kind.category))
        return replace(make_garment(kind), image=picture.image, alpha=cloth.astype(np.float32))
