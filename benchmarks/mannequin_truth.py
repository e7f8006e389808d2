"""An engine against the true answer: python benchmarks/mannequin_truth.py [MODEL] [SHEET.png]

A mannequin is rendered in one outfit and again in a new garment. The product gets the first render and a shop
photo of the garment, and its result is compared with the second.
"""

import sys

import cv2
import numpy as np
from PIL import Image
from skimage.metrics import structural_similarity

from wildvidfit import WildVidFit
from wildvidfit.analysis.body import Part, where
from wildvidfit.arrays import Pixels
from wildvidfit.data.mannequin.body import Body, random_body
from wildvidfit.data.mannequin.fabrics import SIZE, random_fabric, with_print
from wildvidfit.data.mannequin.looks import random_looks
from wildvidfit.data.mannequin.mesh import Mesh
from wildvidfit.data.mannequin.person import Mannequin, shop_photo
from wildvidfit.data.mannequin.posing import Stance
from wildvidfit.data.mannequin.render import Camera, Light
from wildvidfit.data.mannequin.tailor import TopCut, skirt_shell, top_shell, trouser_shell
from wildvidfit.data.mannequin.wardrobe import sewn

CASES = 4
# The label that marks the new garment in the true render. A jacket is worn over a top, so it borrows another.
KINDS = {
    "top": Part.TOP,
    "jacket": Part.DRESS,
    "dress": Part.DRESS,
    "trousers": Part.TROUSERS,
    "shorts": Part.TROUSERS,
    "skirt": Part.SKIRT,
}
KEY = np.array([215, 30, 190], np.uint8)  # the garment is dyed this to find its outline in a result


def shells(kind: str, body: Body, random: np.random.Generator) -> list[Mesh]:
    sleeve, length = random.choice([0.6, 1.93]), random.uniform(0.9, 1.5)
    if kind in ("top", "jacket"):
        return [
            top_shell(
                body, TopCut(1.93, -0.03, ease=0.03, opening=0.04) if kind == "jacket" else TopCut(sleeve), random
            )
        ]
    if kind in ("trousers", "shorts"):
        return [trouser_shell(body, 1.95 if kind == "trousers" else 0.7, 0.11, 0.012)]
    skirt = skirt_shell(body, length, 0.13, random.uniform(0.05, 0.25), random)
    return [skirt] if kind == "skirt" else [skirt, top_shell(body, TopCut(sleeve, 0.1, ease=0.005, hang=0.1), random)]


def case(tool: WildVidFit, kind: str, random: np.random.Generator) -> tuple[list[float], Pixels]:
    body, part = random_body(random), KINDS[kind]
    looks, fabric, cut = random_looks(body, random), random_fabric(random), shells(kind, body, random)
    old_top = sewn(
        body,
        top_shell(body, TopCut(random.choice([0.6, 1.93]), 0.06), random),
        Part.TOP,
        np.full((SIZE, SIZE, 3), 150, np.uint8),
    )
    old_lower = sewn(
        body, trouser_shell(body, 1.95, 0.11, 0.006), Part.TROUSERS, np.full((SIZE, SIZE, 3), (60, 70, 100), np.uint8)
    )
    front = with_print(fabric, random) if kind == "top" else None
    new = [sewn(body, shell, part, fabric, front) for shell in cut]
    kept = {"dress": [], "top": [old_lower], "jacket": [old_top, old_lower]}.get(kind, [old_top])
    reach = (random.uniform(0.2, 0.7), 0.15, -0.75)
    view = Stance(reach=(reach, reach), facing=random.uniform(-0.5, 0.5)), Camera((480, 640), 320), Light(strength=0.55)
    figures = [Mannequin(body, looks, outfit).photograph(*view) for outfit in ([old_top, old_lower], kept + new)]
    before, truth = (
        np.where(figure.parts[..., None] > 0, figure.image, np.uint8([228, 222, 212])) for figure in figures
    )
    keyed = [sewn(body, shell, part, np.broadcast_to(KEY, fabric.shape)) for shell in cut]
    photos = [shop_photo(body, garment) for garment in (new, keyed)]
    result, dyed = (tool.generate(before, photo).frames[0] for photo in photos)
    drawn, wanted = (
        cv2.inRange(cv2.cvtColor(dyed, cv2.COLOR_RGB2HSV), (143, 120, 40), (163, 255, 255)) > 0,
        where(figures[1].parts, part),
    )
    similarity = [
        structural_similarity(image, truth, channel_axis=2, full=True)[1][wanted].mean() for image in (result, before)
    ]
    return [*similarity, (drawn & wanted).sum() / (drawn | wanted).sum()], np.hstack(
        [result[:, 60:-60], truth[:, 60:-60]]
    )


def main(model: str = "auto", sheet: str | None = None) -> None:
    tool, rows = WildVidFit.from_pretrained(model), []
    print("kind      masked SSIM  (unchanged source)  outline IoU")
    for number, kind in enumerate(KINDS):
        figures, pictures = zip(
            *(case(tool, kind, np.random.default_rng([901, number, n])) for n in range(CASES)), strict=True
        )
        print("{:10}{:11.3f}{:20.3f}{:13.3f}".format(kind, *np.mean(figures, axis=0)), flush=True)
        rows.append(np.hstack(pictures))
    if sheet:
        Image.fromarray(np.vstack(rows)).reduce(2).save(sheet)


if __name__ == "__main__":
    main(*sys.argv[1:])
