"""Pictures of the face, and MP4 videos of it with sound."""

from collections.abc import Iterable
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw

from mien.audio import FRAME_HZ, RATE_HZ
from mien.audio.sources import frames_of
from mien.files import replacing
from mien.outputs.drawing import BACKGROUND, draw_face

SIZE_PX = 480
_OVERSAMPLING = 2  # Pillow's polygons have hard edges


def paint(pose: np.ndarray, size_px: int = SIZE_PX) -> Image.Image:
    large_px = size_px * _OVERSAMPLING
    image = Image.new("RGB", (large_px, large_px), BACKGROUND)
    canvas = ImageDraw.Draw(image)
    for points, colour in draw_face(pose):
        canvas.polygon((points * large_px).ravel().tolist(), colour)
    return image.reduce(_OVERSAMPLING)


def write_video(path: Path, poses: Iterable[np.ndarray], sound: Iterable[np.ndarray]) -> None:
    """Save one pose for each 20 ms of `sound`, which comes in blocks at 16 kHz."""
    with replacing(path) as scratch, av.open(str(scratch), "w", format="mp4") as movie:
        picture = movie.add_stream("libx264", FRAME_HZ, {"preset": "veryfast", "crf": "23"})
        picture.width = picture.height = SIZE_PX
        picture.pix_fmt = "yuv420p"
        audio = movie.add_stream("aac", RATE_HZ, layout="mono")
        for count, (pose, samples) in enumerate(zip(poses, frames_of(sound), strict=False)):
            heard = av.AudioFrame.from_ndarray(samples[None], format="fltp", layout="mono")
            heard.sample_rate, heard.pts = RATE_HZ, count * len(samples)
            movie.mux(picture.encode(av.VideoFrame.from_image(paint(pose))))
            movie.mux(audio.encode(heard))
        movie.mux(picture.encode())
        movie.mux(audio.encode())
