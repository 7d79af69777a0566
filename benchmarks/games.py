"""How the shipped partner scores simulated players, and what a trial costs."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from mien.companion.games.events import EventLog
from mien.companion.games.partner import Partner, load_partner
from mien.companion.games.plans import Pace, make_plan
from mien.companion.games.rules import GAMES, ON_TIME, Press, band
from mien.sheets import Sheet
from mien_training.study.fitting import decoder
from mien_training.study.players import STRATEGIES, solo_block

SEED, BLOCKS = 2000, 200  # the simulated pairs were tuned on other seeds


def scores() -> None:
    rng = np.random.default_rng(SEED)
    for game in GAMES:
        hmm = load_partner().hmm(game)
        for slip in (0.05, 0.1, 0.2):
            runs = {name: [solo_block(game, hmm, name, rng, slip) for _ in range(BLOCKS)] for name in STRATEGIES}
            points = {name: [run.score for run in own] for name, own in runs.items()}
            means = ", ".join(f"{name} {np.mean(own):.0f} ± {np.std(own):.0f}" for name, own in points.items())
            r = np.corrcoef([(run.engagement, run.score) for own in runs.values() for run in own], rowvar=False)[0, 1]
            print(f"{game}, slip {slip:.0%}: {means}; r of engagement with score {r:.2f}")


def costs() -> None:
    hmm, rng = load_partner().hmm(GAMES[0]), np.random.default_rng(SEED)
    times_us = rng.integers(200_000, 500_000, 41).tolist()
    adjustments = [[band(times_us[k + 1], times_us[k])] for k in range(40)]
    partner, oracle = Partner(GAMES[0], hmm, rng), decoder(hmm)
    with tempfile.TemporaryDirectory() as folder:
        log = EventLog(Path(folder, "events.tsv"), make_plan("cooperate", [], Pace()))
        for name, step in {
            "the partner's Viterbi step": lambda k: partner.answer(Press(ON_TIME, times_us[k])),
            "hmmlearn on the block so far": lambda k: oracle.predict(adjustments[: k + 1]),
            "a row written and synced": lambda k: log.write({"trial": k}),
        }.items():
            began_s = time.process_time()
            for k in range(400):
                step(k % 40)
            print(f"{name}: {(time.process_time() - began_s) / 400 * 1000:.3f} ms of CPU a trial")


def terminal_timing(trials: int = 20) -> None:
    """Play through a pty, and compare each logged time with the real one from the cue's arrival to the key."""
    master, slave = os.openpty()
    with tempfile.TemporaryDirectory() as folder:
        path, real_s = Path(folder, "events.tsv"), []
        line = f"-m mien play compete --trials {trials} --feedback 0 --pause 0 --log {path}".split()
        env = os.environ | {"MIEN_HOME": folder, "TERM": "xterm"}
        with subprocess.Popen([sys.executable, *line], stdin=slave, stdout=slave, stderr=slave, env=env):
            for _ in range(trials):
                while b"Press" not in os.read(master, 65536):
                    pass
                cue_s = time.monotonic()
                time.sleep(0.3)
                real_s.append(time.monotonic() - cue_s)
                os.write(master, b" ")
        errors_ms = np.abs(np.subtract([row.number("response_time") for row in Sheet(path)], real_s)) * 1000
    print(f"terminal timing error: median {np.median(errors_ms):.2f} ms, largest {errors_ms.max():.2f} ms")


if __name__ == "__main__":
    scores()
    costs()
    terminal_timing()
