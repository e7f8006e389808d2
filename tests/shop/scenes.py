"""Small clips made from the demo's, and an engine that costs nothing."""

from functools import cache

import av
import cv2
import numpy as np

from wildvidfit import demo
from wildvidfit.media.source import open_source


@cache
def demo_frames(size=(144, 192)):
    return [cv2.resize(frame.image, size, interpolation=cv2.INTER_AREA) for frame in open_source(demo.CLIP).frames()]


def dyed(path, colour):
    """The demo's shirt in another colour."""
    shirt = cv2.imread(str(demo.GARMENT), cv2.IMREAD_UNCHANGED)
    shirt[..., :3][shirt[..., :3].min(-1) < 200] = colour[::-1]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, shirt)[1].tobytes())
    return path


def share_of(path, colour):
    """How much of a result's first frame has that hue."""
    hsv = cv2.cvtColor(next(open_source(path).frames()).image, cv2.COLOR_RGB2HSV).astype(int)
    hue = cv2.cvtColor(np.uint8([[colour]]), cv2.COLOR_RGB2HSV)[0, 0, 0]
    return (abs(hsv[..., 0] - hue) < 10) & (hsv[..., 1] > 120) & (hsv[..., 2] > 50)


def packets(path):
    """Every packet of picture and sound, with its time."""
    with av.open(str(path)) as container:
        return sorted((each.stream.index, each.pts, each.duration, bytes(each)) for each in container.demux() if each.size)
