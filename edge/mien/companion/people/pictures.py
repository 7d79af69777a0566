"""Grey pictures from photos, videos and cameras. None is ever written anywhere."""

import itertools
import os
import time
import warnings
from collections.abc import Generator
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from mien.errors import MienError
from mien.extras import needing

# OpenCV would add lines of its own to the one that names the cause.
os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
with needing("vision"):
    import cv2
    import pillow_heif

pillow_heif.register_heif_opener()

PHOTO_SIDE_PX = 800
FRAME_SIDE_PX = 640
_SUFFIXES = (".jpg", ".jpeg", ".png", ".heic", ".heif", ".webp", ".avif", ".tif", ".tiff", ".bmp", ".pgm", ".ppm")
_CAMERA_SETTLES_S = 0.5  # its exposure


def read_photo(path: Path) -> np.ndarray:
    """Return a photo in grey, turned as its EXIF tag says, and no larger than `PHOTO_SIDE_PX`."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # phones take over 100 megapixels, which Pillow warns of
            with Image.open(path) as file:
                file.draft("L", (PHOTO_SIDE_PX, PHOTO_SIDE_PX))  # a JPEG then decodes at a fraction of its size
                photo = ImageOps.exif_transpose(file)
    except UnidentifiedImageError:
        raise MienError(f"{path}: not a photo; for a video, use --camera") from None
    except Image.DecompressionBombError:
        raise MienError(f"{path}: over the limit of {2 * (Image.MAX_IMAGE_PIXELS or 0) // 10**6} megapixels") from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise MienError(f"{path}: {getattr(error, 'strerror', None) or 'the photo is damaged'}") from error
    # Pillow clips 16-bit grey where it should scale.
    grey = (np.asarray(photo) >> 8).astype(np.uint8) if photo.mode[0] == "I" else np.asarray(photo.convert("L"))
    return shrunk(grey, PHOTO_SIDE_PX)


def is_photo(path: Path) -> bool:
    """By its name, for what lies in a folder."""
    return path.suffix.lower() in _SUFFIXES and not path.name.startswith(".")


def shrunk(grey: np.ndarray, side_px: float) -> np.ndarray:
    """Return the picture with its longer side at most `side_px`."""
    scale = side_px / max(grey.shape)
    size = [max(round(side * scale), 1) for side in grey.shape[::-1]]
    return cv2.resize(grey, size, interpolation=cv2.INTER_AREA) if scale < 1 else grey


def frames(camera: str, rate_hz: float, paced: bool = False) -> Generator[tuple[float, np.ndarray], None, None]:
    """Yield (seconds, picture) from a camera's number or device, or a video file, which `paced` plays in real time."""
    device = Path(f"/dev/video{camera}" if camera.isdecimal() else camera).absolute()  # a path, and so never a URL
    if not device.exists():
        raise MienError(f"{device}: no such camera or video")
    is_live = device.is_char_device()
    capture = cv2.VideoCapture(str(device), cv2.CAP_V4L2 if is_live else cv2.CAP_FFMPEG)
    try:
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        if not capture.grab():
            raise MienError(f"{device}: {'the camera is busy, or closed to you' if is_live else 'not a video'}")
        start_s, due_s, video_hz = time.monotonic(), _CAMERA_SETTLES_S * is_live, capture.get(cv2.CAP_PROP_FPS) or 25
        for count in itertools.count():
            time_s = time.monotonic() - start_s if is_live else count / video_hz
            # Frames between those that are due are grabbed too, or a camera would queue them and lag.
            if time_s >= due_s and (colour := capture.retrieve()[1]) is not None:
                due_s = max(due_s + 1 / rate_hz, time_s)
                if paced:
                    time.sleep(max(start_s + time_s - time.monotonic(), 0))
                yield time_s, shrunk(cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY), FRAME_SIDE_PX)
            if not capture.grab():
                break
        if is_live:
            raise MienError(f"{device}: the camera has stopped")
    finally:
        capture.release()
