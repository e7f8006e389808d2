"""Making and reading clips with PyAV alone, so that the tests do not judge the code by itself."""

from fractions import Fraction

import av
import numpy as np
from av.video.reformatter import Interpolation

from wildvidfit.media.sink import open_sink
from wildvidfit.media.source import open_source

EXACT = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
COLOURS = np.array([[(200, 40, 50), (40, 170, 70)], [(50, 70, 190), (190, 150, 125)]], np.uint8)


def card(width=64, height=48):
    """Four coloured quarters: any turn, mirror or tint changes `quarters` of it."""
    return COLOURS[np.arange(height) * 2 // height][:, np.arange(width) * 2 // width].copy()


def quarters(image):
    height, width = image.shape[:2]
    return image[[height // 4, 3 * height // 4]][:, [width // 4, 3 * width // 4]].astype(float)


def make_clip(
    path, images=None, *, stamps=None, base=None, rate=30, codec="libx264", layout="yuv420p", sound=None,
    sound_seconds=None, tags=None, matrix="itu601", options=None, prepare=None, muxer=None,
):  # fmt: skip
    base = base or 1 / Fraction(rate)
    images = [card()] * (len(stamps) if stamps else 12) if images is None else images
    stamps = stamps or range(len(images))
    tags = tags or {}
    with av.open(str(path), "w", container_options=muxer or {}) as output:
        height, width = images[0].shape[:2]
        options = options or ({"qp": "8"} if codec == "libx264" else {})
        video = output.add_stream(codec, rate, options, width=width, height=height, time_base=base)
        video.cctx.pix_fmt = layout
        for key, value in tags.items():
            setattr(video.codec_context, key, value)
        if prepare:
            prepare(output, video)
        audio = output.add_stream(sound, 48000, layout="mono") if sound else None
        for stamp, image in zip(stamps, images, strict=True):
            frame = av.VideoFrame.from_ndarray(image, "rgb24").reformat(
                format=layout, dst_colorspace=matrix, dst_color_range=tags.get("color_range", 1), interpolation=EXACT
            )
            frame.pts, frame.time_base = stamp, base
            output.mux(video.encode(frame))
        output.mux(video.encode())
        if audio:
            seconds = sound_seconds or float((stamps[-1] + 1) * base)
            tone = (8000 * np.sin(np.arange(int(48000 * seconds)) / 20)).astype(np.int16)
            frame = av.AudioFrame.from_ndarray(tone[None], "s16", "mono")
            frame.sample_rate, frame.pts = 48000, 0
            output.mux(audio.encode(frame) + audio.encode())
    return path


def decoded(path):
    with av.open(str(path)) as container:
        return list(container.decode(video=0))


def first_image(path):
    return decoded(path)[0].to_ndarray(format="rgb24", interpolation=EXACT)


def times(path):
    return np.sort([frame.time for frame in decoded(path)])


def sound_of(path):
    """The codec, the packets, the length in seconds, and the loudness."""
    with av.open(str(path)) as container:
        codec = container.streams.audio[0].codec_context.codec.canonical_name
        packets = list(container.demux(audio=0))
        frames = [frame for packet in packets for frame in packet.decode()]
        loudness = np.concatenate([frame.to_ndarray()[0] for frame in frames]).std()
        return codec, [bytes(p) for p in packets if p.size], sum(f.samples / f.sample_rate for f in frames), loudness


def copy(item, output):
    """Read and write with no edit. Returns the notes."""
    source = open_source(item)
    with open_sink(source, output) as sink:
        for frame in source.frames():
            sink.write(frame, frame.image)
    return " ".join(source.notes + sink.notes)
