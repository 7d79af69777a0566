"""The face as a list of filled polygons. Videos and web pages paint the same list."""

from itertools import accumulate
from typing import NamedTuple

import numpy as np

from mien.face.channels import NECK, POSE, opening

BACKGROUND = "#18202b"
_SHELL, _SHELL_SHADE, _SEAM, _METAL = "#f3f5f8", "#cbd5e0", "#93a3b6", "#4b5a6e"
_TRIM, _TRIM_SHADE, _GLOW = "#2f9fc4", "#23809f", "#8fe6f7"
_DARK, _WHITE, _LID, _BLUSH = "#222b39", "#ffffff", "#b3c3d4", "#f8d3cd"
_LIP, _MOUTH, _TONGUE = "#e58577", "#2a1218", "#b5424c"

_TURN = np.linspace(0, 2 * np.pi, 40, endpoint=False)
_COS, _SIN = np.cos(_TURN), np.sin(_TURN)
_ACROSS = np.sin(np.linspace(-np.pi / 2, np.pi / 2, 25))  # from -1 to 1, closer together at the ends
_ARCH = 1 - _ACROSS**2
_ROUND = np.sqrt(_ARCH)
_MIDDLE = len(_ACROSS) // 2
# A rounded box, one unit from its centre to each side.
_BOX_X, _BOX_Y = (np.sign(t) * np.abs(t) ** 0.74 for t in (f(np.arange(96) * np.pi / 48) for f in (np.cos, np.sin)))
_NECK_Y = 0.7  # where the head pivots
_EYE_RADIUS = 0.2

Edges = tuple[np.ndarray, np.ndarray, np.ndarray]  # an opening: x, its top and its bottom


class Shape(NamedTuple):
    points: np.ndarray  # [n, 2], from (0, 0) at the picture's top left to (1, 1)
    colour: str


class _Sketch:
    """Takes shapes in the head's own space: x toward its left, y down, z toward the viewer, half a head's width 0.8."""

    def __init__(self) -> None:
        self._shapes: list[tuple[np.ndarray, np.ndarray, str, float]] = []

    def fill(self, x: np.ndarray, y: np.ndarray, colour: str, depth: float = np.nan) -> None:
        """With no `depth` the shape lies on the curve of the face."""
        self._shapes.append((x, y, colour, depth))

    def band(self, x: np.ndarray, top: np.ndarray, bottom: np.ndarray, colour: str) -> None:
        if (bottom - top).max() > 1e-3:
            self.fill(np.concatenate((x, x[::-1])), np.concatenate((top, np.maximum(bottom, top)[::-1])), colour)

    def oval(self, x: float, y: float, width: float, height: float, colour: str, depth: float = np.nan) -> None:
        self.fill(x + width * _COS, y + height * _SIN, colour, depth)

    def oval_within(self, edges: Edges, x: float, y: float, width: float, height: float, colour: str) -> None:
        """Draw the part of an oval that shows through an opening."""
        across = x + width * _ACROSS
        top = np.maximum(y - height * _ROUND, np.interp(across, edges[0], edges[1], np.inf, np.inf))
        bottom = np.minimum(y + height * _ROUND, np.interp(across, edges[0], edges[2]))
        if (shows := bottom >= top).any():
            self.band(across[shows], top[shows], bottom[shows], colour)

    def seen(self, yaw_rad: float = 0, pitch_rad: float = 0, roll_rad: float = 0) -> list[Shape]:
        xs, ys, colours, depths = zip(*self._shapes, strict=True)
        counts = [len(x) for x in xs]
        x, y, z = np.concatenate(xs), np.concatenate(ys), np.repeat(depths, counts)
        z = np.where(np.isnan(z), 0.46 - 0.55 * x**2 - 0.3 * y**2, z)
        # Only depth shifts a point: the skull is round, and keeps its outline as it turns.
        turned = x + z * np.sin(yaw_rad) + 1j * (y + (z + 0.15) * np.sin(pitch_rad) - _NECK_Y)
        points = (turned * np.exp(-1j * roll_rad) + 1j * (_NECK_Y - 0.01)) * 0.43 + (0.5 + 0.5j)
        pairs, ends = points.view(float).reshape(-1, 2), accumulate(counts)
        return [Shape(pairs[end - n : end], colour) for n, end, colour in zip(counts, ends, colours, strict=True)]


def _body() -> list[Shape]:
    sketch = _Sketch()
    sketch.fill(np.array([-0.17, 0.17, 0.17, -0.17]), np.array([0.5, 0.5, 1.2, 1.2]), _METAL)
    for y in (0.82, 0.91):
        sketch.oval(0, y, 0.21, 0.03, _SEAM)
    sketch.fill(0.72 * _BOX_X, 1.33 + 0.33 * _BOX_Y, _SHELL_SHADE)
    sketch.fill(0.3 * _BOX_X, 1.02 + 0.055 * _BOX_Y, _TRIM)
    return sketch.seen()


_BODY = _body()


def _head(sketch: _Sketch, drop: float) -> None:
    sketch.oval(0, -0.88, 0.018, 0.12, _SEAM, depth=-0.05)
    sketch.oval(0, -1.0, 0.055, 0.055, _GLOW, depth=-0.05)
    sketch.oval(0, -0.78, 0.2, 0.07, _TRIM, depth=-0.03)
    for side in (-1, 1):
        sketch.fill(side * 0.89 + 0.08 * _BOX_X, -0.06 + 0.15 * _BOX_Y, _TRIM_SHADE, depth=-0.14)
        sketch.fill(side * 0.8 + 0.11 * _BOX_X, -0.06 + 0.24 * _BOX_Y, _TRIM, depth=-0.1)
    x = 0.82 * _BOX_X * (1 - 0.17 * np.maximum(_BOX_Y, 0) ** 2)
    y = _BOX_Y * np.where(_BOX_Y > 0, 0.74 + drop, 0.8)
    sketch.fill(x, y, _SHELL_SHADE, depth=0)
    sketch.fill(0.95 * x, 0.955 * y - 0.015, _SHELL, depth=0.07)


def _eye(sketch: _Sketch, w: dict[str, float], side: str, sign: int) -> None:
    centre_x, centre_y, radius = sign * 0.35, -0.17, _EYE_RADIUS
    x, inward = centre_x + radius * _ACROSS, -sign * _ACROSS
    down, inner, outer = w["browDown" + side], w["browInnerUp"], w["browOuterUp" + side]
    raised, wide, squint = w["cheekSquint" + side], w["eyeWide" + side], w["eyeSquint" + side]
    look_x = sign * (w["eyeLookOut" + side] - w["eyeLookIn" + side])
    look_y = w["eyeLookDown" + side] - w["eyeLookUp" + side]
    sketch.oval(
        sign * (0.53 + 0.01 * raised), 0.17 - 0.05 * raised, 0.08 + 0.04 * raised, 0.04 + 0.025 * raised, _BLUSH
    )

    # Two lids slide over a round eyeball. Their edges are in radii from its centre.
    lower = 1.02 - 0.75 * squint - 0.15 * raised - (0.3 - 0.75 * raised) * _ACROSS**2
    upper = -0.84 - 0.3 * wide + 0.45 * down + 0.2 * _ACROSS**2 + (0.42 * down - 0.4 * inner * (1 - outer)) * inward
    shut = min(w["eyeBlink" + side] * 1.05, 1)
    meeting = np.minimum(0.5 - 0.35 * _ACROSS**2, lower)
    upper, lower = upper + (meeting - upper) * shut, lower + (meeting - lower) * shut**3
    top, bottom = (centre_y + radius * np.minimum(np.maximum(lid, -_ROUND), _ROUND) for lid in (upper, lower))
    sketch.oval(centre_x, centre_y, radius + 0.016, radius + 0.016, _METAL)
    sketch.oval(centre_x, centre_y, radius, radius, _LID)
    sketch.band(x, np.maximum(top - 0.022, centre_y - radius * _ROUND), np.maximum(top, bottom) + 0.008 * _ROUND, _DARK)
    sketch.band(x, top, bottom, _WHITE)
    iris_x, iris_y, size = centre_x - sign * 0.012 + 0.1 * look_x, centre_y + 0.09 * look_y, 1 - 0.25 * wide
    for shift, part, colour in ((0, 0.14, _TRIM_SHADE), (0, 0.122, _TRIM), (0, 0.082, _DARK), (-0.045, 0.032, _WHITE)):
        centre = iris_x + shift * size, iris_y + shift * size
        sketch.oval_within((x, top, bottom), *centre, part * size, part * size, colour)

    near = (inward + 1) / 2  # 1 at the nose
    lift = 0.13 * inner * near**1.5 + 0.1 * outer * (1 - near**2) - down * (0.17 * near - 0.02)
    brow = -0.475 - 0.035 * _ARCH * (1 - down - inner + 1.5 * outer) - lift + 0.02 * (1 - near)
    thickness = 0.028 * _ARCH**0.2
    sketch.band(centre_x + 0.17 * _ACROSS - sign * 0.04 * down, brow - thickness, brow + thickness, _DARK)


def _nose(sketch: _Sketch, w: dict[str, float]) -> None:
    sneer = (w["noseSneerLeft"] + w["noseSneerRight"]) / 2
    sketch.oval(0, 0.08 - 0.05 * sneer, 0.05 + 0.03 * sneer, 0.032, _SEAM, depth=0.55)
    # Many rigs lift the nose with the cheeks, so it wrinkles only under lowered brows.
    wrinkle = min(4 * sneer * (w["browDownLeft"] + w["browDownRight"]) - 0.6, 1)
    for y in (-0.08, -0.025):
        sketch.band(0.07 * _ACROSS, y - 0.025 * _ARCH, y - (0.025 - 0.022 * wrinkle) * _ARCH, _SEAM)


def _mouth(sketch: _Sketch, w: dict[str, float], gap: float, drop: float) -> None:
    def sided(stem: str) -> np.ndarray:
        left, right = w[stem + "Left"], w[stem + "Right"]
        return (left + right) / 2 + (left - right) / 2 * _ACROSS

    rounded = min(w["mouthPucker"] + 0.7 * w["mouthFunnel"], 1)
    tucked, smile, stretch = min(max(2.5 * w["mouthRollLower"] - 0.4, 0), 1), sided("mouthSmile"), sided("mouthStretch")
    # Lips that close over an open jaw are pressing, as on p, b and m.
    pressed = np.minimum(sided("mouthPress") + 5 * w["mouthClose"] * max(1 - gap / 0.04, 0), 1)
    half_width = (0.21 + 0.18 * stretch + 0.09 * smile) * (1 - 0.62 * rounded - 0.12 * pressed * (1 - rounded))
    x = half_width * _ACROSS + 0.1 * (w["mouthLeft"] - w["mouthRight"])
    curl = (0.02 + 0.12 * smile - 0.16 * sided("mouthFrown")) * (1 - rounded)
    line = 0.34 + 0.25 * drop - curl * (_ACROSS**2 - 0.35)
    bared = 0.14 * sided("mouthUpperUp") * w["noseSneerLeft"] + 0.07 * tucked
    height = 0.56 * gap + bared * min(gap / 0.03 + tucked, 1)
    bulge = _ARCH ** (0.7 - 0.2 * rounded - min(0.5 * gap, 0.2) * (1 - rounded))
    top, bottom = line - 0.27 * height * bulge, line + 0.73 * height * bulge

    fullness = (1 + 0.8 * rounded - 0.6 * pressed) * _ARCH**0.35
    outer_x = x + _ACROSS * (0.02 + 0.035 * rounded)
    upper, lower = 0.032 * (1 - 0.7 * w["mouthRollUpper"]), 0.04 * (1 - 0.3 * tucked)
    sketch.band(outer_x, top - upper * fullness - 0.005, bottom + lower * fullness + 0.005, _LIP)
    sketch.band(x, top - 0.006, bottom + 0.006, _MOUTH)

    for corner, sign in ((0, -1), (-1, 1)):  # pressed lips crease the cheeks
        crease = sign * (0.045 + 0.03 * np.concatenate((_ARCH, _ARCH * (1 - 0.6 * pressed[corner]))))
        if pressed[corner] > 0.1:
            sketch.fill(x[corner] + crease, line[corner] + 0.075 * np.concatenate((_ACROSS, -_ACROSS)), _SEAM)

    edges, middle_x, middle_height = (x, top, bottom), x[_MIDDLE], height[_MIDDLE]
    sketch.oval_within(edges, middle_x, bottom[_MIDDLE] - 0.1 * w["tongueOut"], 0.12, 0.33 * middle_height, _TONGUE)
    shown = 1 - min(1.5 * rounded, 1)
    row = slice(3 + round(2 * tucked), -3 - round(2 * tucked))
    upper_teeth = top + shown * (0.038 + 0.06 * tucked) * _ARCH**0.25
    lower_teeth = bottom - shown * 0.06 * stretch * _ROUND
    sketch.band(x[row], np.maximum(lower_teeth, upper_teeth + 0.012)[row], bottom[row], _SHELL)
    sketch.band(x[row], top[row], np.minimum(upper_teeth, bottom)[row], _WHITE)
    for k in (_MIDDLE - 2, _MIDDLE, _MIDDLE + 2):
        if (length := min(upper_teeth[k], bottom[k]) - top[k]) > 0.01:
            sketch.fill(x[k] + 0.003 * np.array([-1, 1, 1, -1]), top[k] + length * np.array([0, 0, 1, 1]), _SHELL_SHADE)


def draw_face(pose: np.ndarray) -> list[Shape]:
    """Return the shapes of a pose, back to front, as someone facing the head sees it."""
    w = dict(zip(POSE, pose.clip(-1, 1).tolist(), strict=False))
    sketch = _Sketch()
    drop = 0.33 * w["jawOpen"]
    _head(sketch, drop)
    _eye(sketch, w, "Left", 1)
    _eye(sketch, w, "Right", -1)
    _nose(sketch, w)
    _mouth(sketch, w, float(opening(pose)), drop)
    return _BODY + sketch.seen(*(w[name] for name in NECK))
