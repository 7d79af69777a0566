"""The microphone and the speaker, through real PortAudio on a virtual sound card."""

import subprocess
import sys

import numpy as np
import pytest
import soundfile
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import resample_poly

from mien import daemon
from mien.face.animator import Animator
from mien.face.channels import INDEX
from mien.face.model import Model
from support import MIEN, read_table, wait_until


@pytest.mark.parametrize("call", ["say(clip)", "stream([soundfile.read(clip, dtype='int16')[0].tobytes()], 24_000)"])
def test_what_the_robot_says_a_microphone_hears_and_a_jaw_follows(call, card, speech, tmp_path):
    clip, log = tmp_path / "clip.wav", tmp_path / "log.csv"
    soundfile.write(clip, resample_poly(speech[:64_000], 3, 2), 24_000)
    with subprocess.Popen(
        [*MIEN, "run", "--microphone", "room_monitor", "--log", log], env=card, stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            assert any(line.startswith("Live") for line in run.stderr)
            script = f"import mien, soundfile\nclip = {str(clip)!r}\nwith mien.Robot() as robot: robot.{call}"
            said = subprocess.run([sys.executable, "-c", script], env=card, capture_output=True, text=True, timeout=60)
        finally:
            run.terminate()
    assert (said.returncode, run.returncode) == (0, 0), said.stderr
    assert "without sound" not in said.stderr

    _, rows = read_table(log)
    jaw_us = np.interp(np.arange(0, rows[-1, 0], 0.02), rows[:, 0], rows[:, 1])
    wanted = Animator(Model()).step(speech[:64_000])[:, INDEX["jawOpen"]]
    # A second at a time, since a busy machine makes gaps in the sound.
    seconds = np.array([second for second in sliding_window_view(jaw_us, 50) if second.std()])
    matches = [np.corrcoef(wanted[k : k + 50], seconds)[0, 1:].max() for k in range(0, 150, 25)]
    assert np.median(matches) > 0.93
    assert jaw_us[:20].max() < 1510, "the mouth must stay shut in silence"


def test_the_head_goes_on_while_the_microphone_is_gone_and_hears_it_again(virtual_card, card, short_wav):
    with subprocess.Popen([*MIEN, "run"], env=card, stderr=subprocess.PIPE, text=True) as run:
        try:
            assert any(line.startswith("Live") for line in run.stderr)
            robot = daemon.running()

            def hears():
                since_s = robot.reports(wait_s=5)[-1].time_s
                virtual_card.speak(short_wav).wait()
                return max(report.pulses_us[0] for report in robot.reports(since_s)) > 1600

            wait_until(hears)
            virtual_card.unplug()
            assert any("unplugged" in line for line in run.stderr)
            assert robot.say(short_wav, aloud=False)  # after which it opens the microphone anew
            gone_s = robot.reports()[-1].time_s
            assert wait_until(lambda: robot.reports(gone_s + 0.5))[-1].pulses_us[0] < 1510
            virtual_card.plug()
            assert any("is back" in line for line in run.stderr)
            wait_until(hears)
        finally:
            run.terminate()
    assert run.returncode == 0
