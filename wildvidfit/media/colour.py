"""Between a video's YUV and RGB, without drift."""

from dataclasses import dataclass
from threading import Lock
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, Interpolation, VideoReformatter

from wildvidfit.arrays import Pixels
from wildvidfit.media.hdr import HDR_TRANSFERS, tone_map

# Codes of ITU-T H.273.
BT709, UNSPECIFIED, BT470BG, BT601, BT2020 = 1, 2, 5, 6, 9
_MATRICES = {
    BT709: Colorspace.ITU709,
    UNSPECIFIED: Colorspace.ITU601,
    BT470BG: Colorspace.ITU601,
    BT601: Colorspace.ITU601,
    BT2020: Colorspace.BT2020,
}
# FFmpeg's default conversion to RGB rounds down: the picture darkens by almost a level at every pass.
_EXACT = Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT


@dataclass(frozen=True)
class ColourTags:
    """How a result is encoded and labelled. Its range is always the limited one."""

    matrix: int = BT709
    primaries: int = BT709
    transfer: int = BT709

    @classmethod
    def like(cls, frame: av.VideoFrame) -> "ColourTags":
        is_yuv = not (frame.format.is_rgb or frame.format.has_palette)
        if frame.color_trc in HDR_TRANSFERS or not is_yuv or frame.colorspace not in _MATRICES:
            return cls()
        # Players agree that small untagged video is BT.601. On larger video they differ, and only an untagged
        # result looks like its source in all of them.
        small = frame.width < 1280 and frame.height <= 576
        matrix = BT601 if frame.colorspace == UNSPECIFIED and small else frame.colorspace
        primaries, transfer = (
            UNSPECIFIED if tag in (0, 3) else tag for tag in (frame.color_primaries, frame.color_trc)
        )
        return cls(matrix, primaries, transfer)


class Converter:
    """Keeps FFmpeg's tables from frame to frame; use one for each pass over a clip."""

    def __init__(self) -> None:
        self._reformat = VideoReformatter().reformat
        self._reading = Lock()  # a frame is converted on whichever thread first looks at it

    def to_rgb(self, frame: av.VideoFrame, size: tuple[int, int]) -> Pixels:
        is_hdr = frame.color_trc in HDR_TRANSFERS
        # At full chroma FFmpeg makes planes twice as fast as packed pixels, and FFmpeg 8 gets rgb48 wrong.
        layout, kind = ("gbrp16le", "<u2") if is_hdr else ("gbrp", "u1")
        with self._reading:
            rgb = self._reformat(frame, *size, layout, interpolation=Interpolation.BILINEAR | _EXACT, threads=1)
        planes: Any = rgb.planes
        green, blue, red = (np.frombuffer(plane, kind).reshape(size[1], -1)[:, : size[0]] for plane in planes)
        pixels = cv2.merge([red, green, blue])
        return tone_map(pixels, frame.color_trc, frame.color_primaries != BT709) if is_hdr else pixels

    def to_yuv(self, image: Pixels, layout: str, tags: ColourTags) -> av.VideoFrame:
        frame = self._reformat(
            av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(image), "rgb24"),
            format=layout,
            dst_colorspace=_MATRICES[tags.matrix],
            dst_color_range=ColorRange.MPEG,
            interpolation=Interpolation.BICUBIC | _EXACT,
            threads=1,
        )
        frame.colorspace, frame.color_primaries, frame.color_trc = tags.matrix, tags.primaries, tags.transfer
        return frame
