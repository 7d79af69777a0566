"""Who wins a trial. Times are whole microseconds, so that a boundary is exact and a log gives the same answer again."""

from typing import NamedTuple

COOPERATION, COMPETITION = GAMES = ("cooperation", "competition")
RESULTS = {
    COOPERATION: ("too_fast", "bit_fast", "bit_slow", "too_slow"),
    COMPETITION: ("clear_win", "narrow_win", "narrow_loss", "clear_loss"),
}
ADJUSTMENTS = ("much_faster", "bit_faster", "bit_slower", "much_slower")
POINTS = {COOPERATION: (-1, 1, 1, -1), COMPETITION: (1, 1, -1, -1)}
# Rows: the last result. Columns: this adjustment.
ENGAGEMENT = {
    COOPERATION: ((-2, -1, 1, 1), (-1, 0, 2, 1), (1, 2, 0, -1), (1, 1, -1, -2)),
    COMPETITION: ((2, 1, 0, -1), (2, 1, 0, -1), (1, 0, -1, -2), (1, 0, -1, -2)),
}
ON_TIME, EARLY, MISSED, HELD = PRESSES = ("ok", "early", "missed", "held")


class Press(NamedTuple):
    kind: str
    time_us: int | None = None  # from the cue; a foul has none


class Outcome(NamedTuple):
    points: int
    result: int | None  # a place in `RESULTS`; none if either side fouled
    was_faster: bool


def band(time_us: int, other_us: int) -> int:
    """Return 0 to 3, for a time much shorter than the other, shorter, the same or longer, or much longer."""
    eight_gaps, total = 8 * (time_us - other_us), time_us + other_us
    return (eight_gaps >= -total) + (eight_gaps >= 0) + (eight_gaps > total)


def judge(game: str, own: Press, other: Press) -> Outcome:
    """Return how a trial between two people went for the one who made `own`."""
    if own.time_us is None:
        return foul(own)
    if other.time_us is None:
        return Outcome(1 if game == COMPETITION else -1, None, other.kind == MISSED)
    gap_us = own.time_us - other.time_us
    if game == COOPERATION:
        points = 1 if 8 * abs(gap_us) < own.time_us + other.time_us else -1
    else:
        points = (gap_us < 0) - (gap_us > 0)
    return Outcome(points, band(own.time_us, other.time_us), gap_us < 0)


def foul(press: Press) -> Outcome:
    return Outcome(-1, None, press.kind != MISSED)


def feeling(game: str, outcome: Outcome, robot_plays: bool) -> tuple[str, float]:
    """Return the emotion, and its strength, that the first player's outcome stirs in the robot. Authored."""
    is_narrow = outcome.result in (1, 2)
    if game == COOPERATION:
        return ("happy", 0.6) if outcome.points > 0 else ("sad", 0.5)
    if not robot_plays:
        return ("surprised", 0.6) if is_narrow else ("happy", 0.4)
    return ("happy" if outcome.points < 0 else "angry"), (0.4 if is_narrow else 0.6)
