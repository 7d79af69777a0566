"""Limits that depend on more than one servo, or on time. Each changes a frame's targets in place."""

import numpy as np

from mien.audio import FRAME_HZ
from mien.rig.schema import Opposed, Rig

_AT_END = 0.02  # of the travel from rest
_BACK_OFF = 0.1


class Pair:
    """Keeps two opposed servos apart. Neither advances into room that the other has yet to leave."""

    def __init__(self, rig: Rig, opposed: Opposed) -> None:
        self._limit = opposed.limit
        self._servos = [
            (list(rig.servos).index(name), s.rest_us, s.ends_us(opposed.closing)[0] - s.rest_us)
            for name, s in ((name, rig.servos[name]) for name in opposed.servos)
        ]

    def apply(self, targets_us: np.ndarray, at_us: np.ndarray, stops_us: np.ndarray) -> None:
        """`stops_us` is where each servo would come to rest if it braked now."""
        (first, first_rest_us, first_span_us), (second, second_rest_us, second_span_us) = self._servos
        first_wants = (targets_us[first] - first_rest_us) / first_span_us
        second_wants = (targets_us[second] - second_rest_us) / second_span_us
        first_has = max((pulses_us[first] - first_rest_us) / first_span_us for pulses_us in (at_us, stops_us))
        second_has = max((pulses_us[second] - second_rest_us) / second_span_us for pulses_us in (at_us, stops_us))
        if first_wants > self._limit - second_has:
            targets_us[first] = first_rest_us + (self._limit - second_has) * first_span_us
        if second_wants > (room := self._limit - max(first_wants, first_has)):
            targets_us[second] = second_rest_us + room * second_span_us


class EndStop:
    """Backs a servo off an end that it has been sent to for too long: stalled there, it would overheat."""

    def __init__(self, rig: Rig, name: str) -> None:
        servo = rig.servos[name]
        self._slot, self._allowed_frames = list(rig.servos).index(name), (servo.end_stop_s or 0) * FRAME_HZ
        self._rest_us, self._spans_us = servo.rest_us, (servo.min_us - servo.rest_us, servo.max_us - servo.rest_us)
        self._frames = 0

    def apply(self, targets_us: np.ndarray) -> None:
        offset_us = targets_us[self._slot] - self._rest_us
        span_us = self._spans_us[int(offset_us > 0)]
        travel = offset_us / span_us if span_us else 0
        if travel < 1 - _BACK_OFF:
            self._frames = 0
        elif self._frames >= self._allowed_frames:
            targets_us[self._slot] = self._rest_us + (1 - _BACK_OFF) * span_us
        elif travel > 1 - _AT_END:
            self._frames += 1
