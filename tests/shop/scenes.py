"""Small clips made from the demo's, and ways to read results."""

import signal
import socket
import sys
from copy import deepcopy
from functools import cache

import av
import cv2
import numpy as np
import pytest

from wildvidfit import demo
from wildvidfit.analysis.analyser import Analyser
from wildvidfit.analysis.garment.cutter import GarmentCutter
from wildvidfit.fingerprint import fingerprint
from wildvidfit.media.source import open_source

RED, VIOLET = (210, 40, 30), (150, 40, 200)
_ANSWERS = {}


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


def jeans():
    outline = [(130, 30), (270, 30), (300, 480), (225, 480), (200, 170), (175, 480), (100, 480)]
    return cv2.fillPoly(np.full((512, 400, 3), 245, np.uint8), [np.int32(outline)], (45, 65, 120))


def worn_where(path, colour):
    """Where a result's first frame has that hue."""
    hsv = cv2.cvtColor(next(open_source(path).frames()).image, cv2.COLOR_RGB2HSV).astype(int)
    hue = cv2.cvtColor(np.uint8([[colour]]), cv2.COLOR_RGB2HSV)[0, 0, 0]
    return (abs(hsv[..., 0] - hue) < 10) & (hsv[..., 1] > 120) & (hsv[..., 2] > 50)


def packets(path):
    """Every packet of picture and sound, with its time."""
    with av.open(str(path)) as container:
        return sorted(
            (each.stream.index, each.pts, each.duration, bytes(each)) for each in container.demux() if each.size
        )


def _remembered(ask):
    def answer(self, *question, **more):
        if (key := fingerprint(ask.__name__, question, more)) not in _ANSWERS:
            _ANSWERS[key] = ask(self, *question, **more)
        return deepcopy(_ANSWERS[key])

    return answer


def remembering(monkeypatch):
    """The networks answer a repeated question from memory. These tests ask the same few very often."""
    for owner, name in [(Analyser, "people"), (Analyser, "read"), (GarmentCutter, "cut")]:
        monkeypatch.setattr(owner, name, _remembered(getattr(owner, name)))


def command(main, *arguments):
    """A command's exit status, run in this process."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", ["command", *map(str, arguments)])
        patch.setattr(signal, "signal", lambda *_: None)
        with pytest.raises(SystemExit) as stop:
            main()
    return stop.value.code


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
