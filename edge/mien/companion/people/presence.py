"""From what single frames show, which flickers, to who is there."""

from collections import Counter, deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import median_low

RATE_HZ = 4.0
_WINDOW_FRAMES = 5
_STEADY_FRAMES = 3
_GONE_S = 5.0
GREET_AGAIN_S = 600.0


@dataclass(frozen=True)
class Company:
    """`present` is in the order of coming. `arrived` are those to greet, and names each for one frame only."""

    time_s: float
    present: tuple[str, ...] = ()
    arrived: tuple[str, ...] = ()
    strangers: int = 0

    def __str__(self) -> str:
        names = [name + " (just arrived)" * (name in self.arrived) for name in self.present]
        return f"{self.time_s:.1f} s: {', '.join(names + ['unknown'] * self.strangers) or 'nobody'}"


class Presence:
    def __init__(self) -> None:
        self._frames: deque[Sequence[str | None]] = deque([()] * _WINDOW_FRAMES, _WINDOW_FRAMES)
        self._present: list[str] = []
        self._seen_s: dict[str, float] = {}

    def step(self, time_s: float, names: Sequence[str | None]) -> Company:
        """Take a name, or None, for each face in a frame."""
        self._frames.append(names)
        counts = Counter(name for frame in self._frames for name in dict.fromkeys(frame) if name)
        coming = [name for name, count in counts.items() if count >= _STEADY_FRAMES and name not in self._present]
        arrived = [name for name in coming if name not in self._seen_s or time_s - self._seen_s[name] > GREET_AGAIN_S]
        self._present += coming
        self._seen_s |= {name: time_s for name in self._present if name in names or name in coming}
        self._present = [name for name in self._present if time_s - self._seen_s[name] <= _GONE_S]
        # Someone who turns aside is an unknown face for a moment, and no stranger.
        unknown = median_low(frame.count(None) for frame in self._frames)
        strangers = min(unknown, median_low(map(len, self._frames)) - len(self._present))
        return Company(time_s, tuple(self._present), tuple(arrived), max(strangers, 0))

    def keep_only(self, names: Collection[str]) -> None:
        """Drop all memory of anyone else."""
        kept = [[name if name in names else None for name in frame] for frame in self._frames]
        self._frames.extend(kept)
        self._present = [name for name in self._present if name in names]
        self._seen_s = {name: time_s for name, time_s in self._seen_s.items() if name in names}
