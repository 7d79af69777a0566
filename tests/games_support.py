"""Scripted players in simulated time, for the tests of the games and of their analysis."""

import csv

from mien.clock import SimulatedClock
from mien.companion.games.events import EventLog
from mien.companion.games.partner import load_partner
from mien.companion.games.plans import Pace, make_plan
from mien.companion.games.presses import Edge
from mien.companion.games.sitting import Sitting


def read_log(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


class Scripted:
    """`script(trial)` gives each seat's press, in seconds after the cue, or None for no press."""

    name = "script"

    def __init__(self, script):
        self.clock, self.views, self.feelings = SimulatedClock(), [], []
        self._script, self._trial, self._waiting = script, 0, []

    def begin(self):
        self._times_s, self._trial = self._script(self._trial), self._trial + 1
        return set()

    def cue(self, draw):
        draw()
        now_s = self.clock.now_s()
        self._waiting = [Edge(seat, True, now_s + s) for seat, s in enumerate(self._times_s) if s is not None]
        return now_s

    def edges(self, wait_s):
        self.clock.sleep(wait_s)
        due = [edge for edge in self._waiting if edge.time_s <= self.clock.now_s()]
        self._waiting = [edge for edge in self._waiting if edge not in due]
        return due

    def end(self):
        self._waiting = []


def sit(path, kind, players, script, seed=0, **pace):
    plan, device = make_plan(kind, players, Pace(**pace), seed), Scripted(script)
    log = EventLog(path, plan)
    Sitting(
        plan, load_partner(), device, device.views.append, log, lambda *f: device.feelings.append(f), device.clock
    ).run()
    return device
