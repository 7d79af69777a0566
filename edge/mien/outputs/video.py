"""Pictures of the face, and MP4 videos of it with sound."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw

from mien.audio import FRAME_HZ
from mien.audio.file import AudioFile
from mien.audio.resample import Resampler
from mien.audio.sources import frames_of
from mien.files import replacing
from mien.outputs.drawing import BACKGROUND, draw_face
from mien.rig.limiter import Limiter
from mien.rig.mapping import Mapping
from mien.rig.schema import Rig

SIZE_PX = 480
_SOUND_HZ = 48_000
_OVERSAMPLING = 2  # Pillow's polygons have hard edges


def paint(pose: np.ndarray, size_px: int = SIZE_PX) -> Image.Image:
    large_px = size_px * _OVERSAMPLING
    image = Image.new("RGB", (large_px, large_px), BACKGROUND)
    canvas = ImageDraw.Draw(image)
    for points, colour in draw_face(pose):
        canvas.polygon((points * large_px).ravel().tolist(), colour)
    return image.reduce(_OVERSAMPLING)


def as_the_rig_moves(rig: Rig, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Yield, for each row of a track, the pose that a rig reaches within its ranges and speeds."""
    mapping, limiter = Mapping(rig), Limiter(rig)
    for block in blocks:
        yield from mapping.poses(limiter.step(mapping.pulses_us(block)))


def write_video(path: Path, poses: Iterable[np.ndarray], sound: AudioFile) -> None:
    """Save one pose for each 20 ms of `sound`."""
    heard = frames_of(map(Resampler(sound.rate_hz, _SOUND_HZ).step, sound.native_blocks()), _SOUND_HZ // FRAME_HZ)
    with replacing(path) as scratch, av.open(str(scratch), "w", "mp4", {"movflags": "+faststart"}) as movie:
        quality = {"preset": "veryfast", "crf": "23"}
        picture = movie.add_stream("libx264", FRAME_HZ, quality, width=SIZE_PX, height=SIZE_PX, pix_fmt="yuv420p")
        audio = movie.add_stream("aac", _SOUND_HZ, layout="mono")
        for count, (pose, samples) in enumerate(zip(poses, heard, strict=False)):
            frame = av.AudioFrame.from_ndarray(samples[None], format="fltp", layout="mono")
            frame.sample_rate, frame.pts = _SOUND_HZ, count * len(samples)
            movie.mux(picture.encode(av.VideoFrame.from_image(paint(pose))))
            movie.mux(audio.encode(frame))
        movie.mux(picture.encode())
        movie.mux(audio.encode())
