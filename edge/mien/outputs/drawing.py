"""The face as a list of filled polygons. Videos and web pages paint the same list."""

from typing import NamedTuple

import numpy as np

from mien.face.channels import NECK, POSE, opening

BACKGROUND = "#18202b"
_SHELL, _SHELL_SHADE, _SEAM = "#eef1f4", "#c3ccd6", "#8b98a8"
_DARK, _IRIS, _WHITE, _BLUSH = "#232b38", "#22a3c9", "#ffffff", "#f6cfcb"
_LIP, _MOUTH, _TONGUE = "#d9695f", "#2a1218", "#b5424c"

_TURN = np.linspace(0, 2 * np.pi, 48, endpoint=False)
_ACROSS = np.sin(np.linspace(-np.pi / 2, np.pi / 2, 25))  # from -1 to 1, closer together at the ends
_ARCH = 1 - _ACROSS**2


class Shape(NamedTuple):
    points: np.ndarray  # [n, 2], from (0, 0) at the picture's top left to (1, 1)
    colour: str


class _Sketch:
    """Takes shapes in the head's own space: x toward its left, y down, z toward the viewer, half a head's width 0.7."""

    def __init__(self, yaw: float, pitch: float, roll: float) -> None:
        self.shapes: list[Shape] = []
        self._yaw, self._pitch, self._roll = yaw, pitch, roll

    def fill(self, x: np.ndarray, y: np.ndarray, colour: str, depth: float | None = None, turns: bool = True) -> None:
        """With no `depth` the shape lies on the curve of the face."""
        if turns:
            z = 0.5 - 0.55 * x**2 - 0.12 * y**2 if depth is None else depth
            # Only depth shifts a point: the skull is round, and keeps its outline as it turns.
            x, y = x + z * np.sin(self._yaw), y + (z + 0.15) * np.sin(self._pitch) - 0.7
            cos, sin = np.cos(self._roll), np.sin(self._roll)
            x, y = x * cos + y * sin, y * cos - x * sin + 0.7
        self.shapes.append(Shape(np.column_stack((x, y - 0.06)) * 0.44 + 0.5, colour))

    def band(self, x: np.ndarray, top: np.ndarray, bottom: np.ndarray, colour: str) -> None:
        if (bottom > top + 1e-3).any():
            self.fill(np.r_[x, x[::-1]], np.r_[top, np.maximum(bottom, top)[::-1]], colour)

    def oval(self, x: float, y: float, width: float, height: float, colour: str, depth: float | None = None) -> None:
        self.fill(x + width * np.cos(_TURN), y + height * np.sin(_TURN), colour, depth)

    def oval_between(
        self, centre: tuple[float, float], radii: tuple[float, float], edges: tuple[np.ndarray, ...], colour: str
    ) -> None:
        """Draw the part of an oval that shows between a top and a bottom edge, given as (x, top, bottom)."""
        x = np.clip(centre[0] + radii[0] * _ACROSS, edges[0][0], edges[0][-1])
        half = radii[1] * np.sqrt(np.maximum(1 - ((x - centre[0]) / radii[0]) ** 2, 0))
        top = np.maximum(centre[1] - half, np.interp(x, edges[0], edges[1]))
        bottom = np.minimum(centre[1] + half, np.interp(x, edges[0], edges[2]))
        shows = bottom >= top
        self.band(x[shows], top[shows], bottom[shows], colour)


def _head(sketch: _Sketch, drop: float) -> None:
    sketch.fill(np.array([-0.2, 0.2, 0.24, -0.24]), np.array([0.5, 0.5, 1.3, 1.3]), _SEAM, turns=False)
    sketch.fill(0.8 * np.cos(_TURN), 1.33 + 0.26 * np.sin(_TURN), _SHELL_SHADE, turns=False)
    for side in (-1, 1):
        sketch.oval(side * 0.72, -0.05, 0.1, 0.2, _SEAM, depth=-0.1)
        sketch.oval(side * 0.75, -0.05, 0.04, 0.11, _IRIS, depth=-0.1)
    cos, sin = np.cos(_TURN), np.sin(_TURN)
    x = 0.72 * np.sign(cos) * np.abs(cos) ** 0.8 * (1 - 0.2 * np.maximum(sin, 0) ** 2)
    y = np.sign(sin) * np.abs(sin) ** 0.9 * np.where(sin > 0, 0.84 + drop, 0.88)
    sketch.fill(x, y, _SHELL_SHADE, depth=0)
    sketch.fill(0.94 * x, 0.96 * y - 0.01, _SHELL, depth=0.09)


def _eye(sketch: _Sketch, w: dict[str, float], side: str, sign: int) -> None:
    centre_x, centre_y = sign * 0.3, -0.17
    x, bulge, inward = centre_x + 0.175 * _ACROSS, _ARCH**0.6, -sign * _ACROSS
    down, inner, outer = w["browDown" + side], w["browInnerUp"], w["browOuterUp" + side]
    look_x = sign * (w["eyeLookOut" + side] - w["eyeLookIn" + side])
    look_y = w["eyeLookDown" + side] - w["eyeLookUp" + side]

    raised = w["cheekSquint" + side]
    sketch.oval(sign * (0.43 + 0.02 * raised), 0.19 - 0.1 * raised, 0.09 + 0.04 * raised, 0.05 + 0.025 * raised, _BLUSH)

    bottom = centre_y + bulge * (0.1 + 0.025 * w["eyeWide" + side] - 0.085 * w["eyeSquint" + side] - 0.05 * raised)
    slant = (0.06 * down - 0.045 * inner * (1 - outer)) * inward
    top = centre_y - bulge * (0.11 + 0.075 * w["eyeWide" + side] - 0.025 * down - slant)
    top += (bottom - top) * min(w["eyeBlink" + side] * 1.05, 1)
    sketch.band(x, centre_y - 0.135 * bulge, centre_y + 0.115 * bulge, _SHELL_SHADE)
    sketch.band(x, top - 0.024 * bulge - 0.006, bottom + 0.006 * bulge + 0.004, _DARK)
    sketch.band(x, top, bottom, _WHITE)
    iris_x, iris_y = centre_x + 0.1 * look_x, centre_y - 0.005 + 0.075 * look_y
    for shift, radius, colour in ((0, 0.088, _IRIS), (0, 0.046, _DARK), (-0.03, 0.018, _WHITE)):
        sketch.oval_between((iris_x + shift, iris_y + shift), (radius, radius), (x, top, bottom), colour)

    near = (inward + 1) / 2  # 1 at the nose
    lift = 0.15 * inner * near**1.5 + 0.13 * outer * (1 - near**2) - down * (0.15 * near - 0.01)
    brow = -0.4 - 0.035 * _ARCH * (1 - down - inner + 1.5 * outer) - lift + 0.015 * (1 - near)
    thickness = (0.015 + 0.012 * near) * _ARCH**0.2
    sketch.band(centre_x + 0.18 * _ACROSS - sign * 0.03 * down, brow - thickness, brow + thickness, _DARK)


def _nose(sketch: _Sketch, w: dict[str, float]) -> None:
    sneer = (w["noseSneerLeft"] + w["noseSneerRight"]) / 2
    sketch.oval(0, 0.13 - 0.05 * sneer, 0.06 + 0.03 * sneer, 0.035, _SHELL_SHADE, depth=0.62)
    for y in (-0.07, -0.02):
        sketch.band(0.06 * _ACROSS, y - 0.02 * _ARCH, y - (0.02 - 0.03 * max(sneer - 0.15, 0)) * _ARCH, _SEAM)


def _mouth(sketch: _Sketch, w: dict[str, float], gap: float, drop: float) -> None:
    def sided(stem: str) -> np.ndarray:
        return np.interp(_ACROSS, (-1, 1), (w[stem + "Right"], w[stem + "Left"]))

    rounded = min(w["mouthPucker"] + 0.7 * w["mouthFunnel"], 1)
    tucked, smile = w["mouthRollLower"], sided("mouthSmile")
    half_width = (0.235 + 0.16 * sided("mouthStretch") + 0.1 * smile) * (1 - 0.6 * rounded)
    x = half_width * _ACROSS + 0.1 * (w["mouthLeft"] - w["mouthRight"])
    line = 0.4 + 0.25 * drop - (0.15 * smile - 0.14 * sided("mouthFrown")) * (_ACROSS**2 - 0.3) * (1 - rounded)
    height = 0.56 * gap + 0.05 * tucked * min(gap / 0.03, 1)
    bulge = _ARCH ** (0.75 - 0.25 * rounded - min(0.4 * gap, 0.2))
    top, bottom = line - 0.25 * height * bulge, line + 0.75 * height * bulge

    fullness = (1 + 0.9 * rounded - 0.5 * sided("mouthPress")) * _ARCH**0.5
    bow = 1 - 0.25 * np.exp(-((_ACROSS / 0.18) ** 2))
    outer_x = x + _ACROSS * (0.012 + 0.04 * rounded)
    upper, lower = 0.042 * bow * (1 - 0.7 * w["mouthRollUpper"]), 0.056 * (1 - 0.95 * tucked)
    sketch.band(outer_x, top - upper * fullness - 0.004, bottom + lower * fullness + 0.004, _LIP)
    sketch.band(x, top - 0.004, bottom + 0.004, _MOUTH)

    edges = (x, top, bottom)
    middle = len(x) // 2
    sketch.oval_between((x[middle], bottom[middle] - 0.1 * w["tongueOut"]), (0.13, 0.3 * height + 1e-3), edges, _TONGUE)
    bared = 1 - min(1.5 * rounded, 1)
    sketch.oval_between((x[middle], top[middle]), (0.21, (0.05 + 0.05 * tucked) * bared + 1e-3), edges, _WHITE)
    sketch.oval_between((x[middle], bottom[middle]), (0.18, 0.1 * sided("mouthStretch").mean() + 1e-3), edges, _SHELL)


def draw_face(pose: np.ndarray) -> list[Shape]:
    """Return the shapes of a pose, back to front, as someone facing the head sees it."""
    w = dict(zip(POSE, pose.tolist(), strict=False))
    sketch = _Sketch(*(w[name] for name in NECK))
    drop = 0.3 * w["jawOpen"]
    _head(sketch, drop)
    _eye(sketch, w, "Left", 1)
    _eye(sketch, w, "Right", -1)
    _nose(sketch, w)
    _mouth(sketch, w, float(opening(pose)), drop)
    return sketch.shapes
