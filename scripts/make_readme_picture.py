"""Make the README's before-and-after picture: the product's own result on the demo's mannequin."""

from pathlib import Path

import numpy as np
from PIL import Image

from wildvidfit import WildVidFit, demo
from wildvidfit.media.source import open_source

SHOWN = (8, 20, 36)


def main() -> None:
    before = [frame.image for frame in open_source(demo.CLIP).frames()]
    after = WildVidFit.from_pretrained().generate(before, demo.GARMENT).frames
    height, width = before[0].shape[:2]
    garment = Image.new("RGB", (width, height), "white")
    garment.paste(Image.open(demo.GARMENT).resize((width, width)), (0, (height - width) // 2))
    strip = np.hstack([before[SHOWN[0]], garment, *(after[index] for index in SHOWN)])
    Image.fromarray(strip[: height * 5 // 6]).save(Path(__file__).parents[1] / "docs/before-after.jpg", quality=88)


if __name__ == "__main__":
    main()
