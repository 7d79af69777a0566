"""Make the studio's pictures in this folder. It needs Playwright, and chromium on the PATH."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from playwright.sync_api import sync_playwright

from mien.audio.file import AudioFile
from mien.demo import CLIP
from mien.face.animator import Animator
from mien.face.channels import pose_of
from mien.face.expressions import FACES
from mien.face.model import Model
from mien.mood.emotions import SHOWN
from mien.outputs.video import as_the_rig_moves, paint
from mien.rig.schema import load_rig

HERE = Path(__file__).parent
SOUNDS = {
    "p": {"jawOpen": 0.1, "mouthClose": 0.1, "mouthPress": 0.4, "mouthRollLower": 0.15},
    "f": {"jawOpen": 0.04, "mouthRollLower": 0.7},
    "ah": {"jawOpen": 0.4, "mouthLowerDown": 0.16, "mouthUpperUp": 0.1},
    "oo": {"jawOpen": 0.15, "mouthPucker": 0.75, "mouthFunnel": 0.2},
    "ee": {"jawOpen": 0.1, "mouthStretch": 0.4, "mouthSmile": 0.15, "mouthLowerDown": 0.1},
    "turned": {"headYaw": 0.4, "headRoll": 0.15, "eyeLookOutLeft": 0.8, "eyeLookInRight": 0.8},
}


def screenshot() -> None:
    command = [sys.executable, "-m", "mien", "studio", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as studio, sync_playwright() as playwright:
        try:
            address = next(found[0] for line in studio.stderr or () if (found := re.search(r"http://\S+", line)))
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1280, "height": 930})
            page.goto(address)
            for button, seconds in (("sad", 6), ("surprised", 6), ("Play a sample", 5), ("happy", 1.5)):
                page.get_by_role("button", name=button).click()
                page.wait_for_timeout(seconds * 1000)
            page.screenshot(path=HERE / "studio.png")
        finally:
            studio.terminate()


def faces(size_px: int = 220) -> None:
    poses = dict(zip(SHOWN, FACES, strict=True)) | {name: pose_of(weights) for name, weights in SOUNDS.items()}
    sheet = Image.new("RGB", (5 * size_px, -(-len(poses) // 5) * size_px))
    for k, (name, pose) in enumerate(poses.items()):
        *_, settled = as_the_rig_moves(load_rig(), [np.tile(pose, (50, 1))])
        tile = paint(settled, size_px)
        ImageDraw.Draw(tile).text((8, 6), name, font_size=15)
        sheet.paste(tile, (k % 5 * size_px, k // 5 * size_px))
    sheet.save(HERE / "faces.png", optimize=True)


def talking(size_px: int = 280) -> None:
    animator = Animator(Model())
    animator.mood.feel("happy", 0.5)
    poses = as_the_rig_moves(load_rig(), animator.animate(AudioFile(CLIP).blocks()))
    pictures = [paint(pose, size_px) for pose in islice(poses, 0, 240, 2)]
    palette = pictures[20].quantize(48, Image.Quantize.FASTOCTREE)
    first, *rest = (picture.quantize(palette=palette, dither=Image.Dither.NONE) for picture in pictures)
    first.save(HERE / "talking.gif", save_all=True, append_images=rest, duration=40, loop=0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["MIEN_HOME"] = scratch  # never a real robot's
        faces()
        talking()
        screenshot()
