"""How well mouth and sound agree on a virtual sound card: python benchmarks/speaking.py [--seconds 600]

A recorder on the card's monitor stamps the sound, and each frame is stamped when the virtual board has answered it.
The jaw that the recording calls for is then matched, ten seconds at a time, with the jaw's pulses, moved by the
rig's servo delay. A positive offset is a mouth that is late.
"""

import argparse
import json
import os
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import soundfile

from mien import Robot
from mien.audio import FRAME_SAMPLES, RATE_HZ
from mien.audio.devices import find_device
from mien.audio.file import AudioFile
from mien.audio.microphone import Microphone
from mien.audio.sources import Block
from mien.demo import CLIP
from mien.face.animator import Animator
from mien.face.channels import INDEX
from mien.face.model import Model
from virtual_card import VirtualCard

SPEECH = np.concatenate(list(AudioFile(CLIP).blocks()))
JAW = INDEX["jawOpen"]


class Witness:
    """Records the sound and the jaw, on one clock."""

    def __init__(self, robot: Robot) -> None:
        self.blocks: list[Block] = []
        self.frames: list[tuple[float, float, float, float]] = []
        self._robot, self._is_over = robot, False
        self._threads = [threading.Thread(target=work, daemon=True) for work in (self._record, self._watch)]
        for thread in self._threads:
            thread.start()
        while len(self.blocks) < 25:
            time.sleep(0.05)

    def _record(self) -> None:
        with closing(Microphone(find_device("room_monitor", "input")).source()) as blocks:
            while not self._is_over:
                self.blocks.append(next(blocks))

    def _watch(self) -> None:
        time_s, delay_s = -1.0, self._robot.rig().servo_delay_ms / 1000
        while not self._is_over:
            for report in self._robot.reports(time_s, 1, most=1):
                time_s = report.time_s
                self.frames.append(
                    (time.monotonic() + delay_s, report.pulses_us[0], report.track[JAW], report.latency_s)
                )

    def close(self) -> None:
        self._is_over = True
        for thread in self._threads:
            thread.join()

    def sound(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the samples, and when each was heard."""
        ends = np.cumsum([len(block.samples) for block in self.blocks])
        samples = np.concatenate([block.samples for block in self.blocks])
        return samples, np.interp(np.arange(len(samples)), ends, [block.ended_s for block in self.blocks])


def offsets_ms(witness: Witness, window_s: float) -> dict[str, object]:
    samples, heard_s = witness.sound()
    wanted = np.concatenate(list(Animator(Model()).animate(np.array_split(samples, len(samples) // 32_000))))[:, JAW]
    wanted_s = heard_s[::FRAME_SAMPLES][: len(wanted)]
    moved_s, pulses_us, asked, latencies_s = np.array(witness.frames).T
    lags_s, found = np.arange(-200, 201) / 1000, {}
    for name, jaw in (("pulses", pulses_us), ("pose", asked)):
        offsets = []
        for start_s in np.arange(wanted_s[0], wanted_s[-1] - window_s, window_s):
            part = np.flatnonzero((wanted_s >= start_s) & (wanted_s < start_s + window_s))
            fits = [np.corrcoef(wanted[part], np.interp(wanted_s[part] + lag, moved_s, jaw))[0, 1] for lag in lags_s]
            offsets.append(1000 * lags_s[np.argmax(fits)])
        slope = np.polyfit(np.arange(len(offsets)) * window_s / 600, offsets, 1)[0] if len(offsets) > 9 else None
        found[name] = {"median": np.median(offsets), "range": [min(offsets), max(offsets)], "drift_in_10_min": slope}
    return {**found, "p99_latency": 1000 * np.percentile(latencies_s, 99)}


def bursts(seconds: float) -> Iterator[bytes]:
    """Chunks of 10 ms to 1.5 s, with waits that often run the speaker dry."""
    rng, pcm, sent = np.random.default_rng(0), (np.tile(SPEECH, int(seconds)) * 32767).astype("<i2").tobytes(), 0
    end_s = time.monotonic() + seconds
    while time.monotonic() < end_s:
        size = int(rng.uniform(0.01, 1.5) * 2 * RATE_HZ)
        yield pcm[sent : sent + size]
        sent += size
        time.sleep(rng.uniform(0, 1.2))


def trickle(seconds: float) -> Iterator[bytes]:
    """20 ms at a time, in real time."""
    start_s = time.monotonic()
    for count, frame in enumerate(np.resize(SPEECH, (int(50 * seconds), FRAME_SAMPLES))):
        time.sleep(max(start_s + count / 50 - time.monotonic(), 0))
        yield (frame * 32767).astype("<i2").tobytes()


def interruptions_ms(robot: Robot, count: int) -> dict[str, object]:
    witness, asked_s, rng = Witness(robot), [], np.random.default_rng(0)
    for _ in range(count):
        speaking = threading.Thread(target=robot.say, args=[CLIP])
        speaking.start()
        time.sleep(rng.uniform(0.6, 1.4))
        while speaking.is_alive() and witness.frames[-1][2] < 0.15:  # only an open mouth has something to stop
            time.sleep(0.013)
        asked_s.append(time.monotonic())
        robot.interrupt()
        speaking.join()
        time.sleep(0.5)
    witness.close()
    samples, heard_s = witness.sound()
    moved_s, pulses_us, asked, _ = np.array(witness.frames).T
    open_us = pulses_us[0] + 0.1 * np.ptp(pulses_us)
    lasts = {
        "sound": heard_s[np.abs(samples) > 1e-3],
        "pose": moved_s[asked > 0.02],
        "jaw_shut": moved_s[pulses_us > open_us],
    }
    found: dict[str, object] = {}
    for name, times_s in lasts.items():
        if name != "sound":  # the frame after the last open one
            times_s = times_s + 0.02
        delays = [1000 * (times_s[times_s < at_s + 0.45][-1] - at_s) for at_s in asked_s]
        found[name] = {"median": np.median(delays), "worst": max(delays)}
    return found


def measure(what: str, seconds: float, folder: Path) -> dict[str, object]:
    with Robot() as robot:
        if what == "interrupt":
            return interruptions_ms(robot, int(seconds // 2))
        soundfile.write(folder / "long.wav", np.resize(SPEECH, int(seconds * RATE_HZ)), RATE_HZ)
        with closing(Witness(robot)) as witness:
            if what == "file":
                robot.say(folder / "long.wav")
            else:
                robot.stream({"bursts": bursts, "trickle": trickle}[what](seconds))
    return offsets_ms(witness, min(10, seconds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", nargs="*", default=["file", "bursts", "trickle", "interrupt"])
    parser.add_argument("--seconds", type=float, default=40)
    options = parser.parse_args()
    with VirtualCard() as card, tempfile.TemporaryDirectory() as folder, suppress(KeyboardInterrupt):
        os.environ.update(card.variables)
        found = {what: measure(what, options.seconds, Path(folder)) for what in options.what}
        print(json.dumps(json.loads(json.dumps(found), parse_float=lambda ms: round(float(ms), 1))))


if __name__ == "__main__":
    main()
