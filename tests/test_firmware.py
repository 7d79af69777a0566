"""`mien run` against the firmware under a real MicroPython interpreter."""

import csv
import signal
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest

from mien.audio.file import AudioFile
from mien.demo import CLIP
from mien.face.model import Model
from mien.pipeline import Pipeline
from mien_firmware import nucleo_f446re
from support import MIEN, ROOT, mien, read_table, wait_until


@contextmanager
def talking(board):
    """Run the daemon, and yield it once the jaw is well open."""
    with subprocess.Popen(
        [*MIEN, "run", "--input", CLIP, "--port", board.port], stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            wait_until(lambda: max(board.history("PA8")) > 1580)
            yield run
        finally:
            run.kill()


def assert_parked(board, rig):
    assert board.is_off()
    for servo in rig.servos.values():
        assert [value for value in board.history(board.SERVO_PINS[servo.channel]) if value][-1] == servo.parked_us


def test_it_boots_with_power_cut_first_and_no_pulses(board):
    events = [event for event in board.events() if event[1][0] == "P" and event[1] != nucleo_f446re.PCA9685_DISABLE]
    assert events[0][1:] == (nucleo_f446re.POWER_ENABLE, 0)
    assert not any(value for _, _, value in events)
    assert len(set(board.SERVO_PINS) & set(board.levels())) == 25


def test_a_file_sets_the_pulses_that_the_pipeline_asks_for(board, rig, short_wav, tmp_path):
    result = mien("run", "--input", short_wav, "--port", board.port, "--log", tmp_path / "log.csv")
    assert result.returncode == 0, result.stderr
    header, log = read_table(tmp_path / "log.csv")
    assert header == ["time", *rig.servos]

    for servo, reported_us in zip(rig.servos.values(), log[:, 1:].T, strict=True):
        set_us = [value for value in board.history(board.SERVO_PINS[servo.channel]) if value]
        assert servo.min_us <= min(set_us) and max(set_us) <= servo.max_us
        remaining = iter(set_us)
        changes_us = reported_us[np.r_[True, np.diff(reported_us) != 0]]
        assert all(value in remaining for value in changes_us), "the board reported a pulse that it never set"

    _, wanted_us = Pipeline(rig, Model()).step(np.concatenate([*AudioFile(short_wav).blocks(), np.zeros(960)]))
    wanted_us = wanted_us[np.rint(log[:, 0] * 50).astype(int)]
    # A busy machine drops frames, and the limits then give other pulses for a moment.
    assert (np.abs(log[:, 1:] - wanted_us) <= 1).mean() > 0.8
    assert np.corrcoef(log[:, 1], wanted_us[:, 0])[0, 1] > 0.9
    assert np.ptp(log[:, 1]) > 100
    assert_parked(board, rig)

    starts_ms = [next(ms for ms, name, value in board.events() if name == pin and value) for pin in board.SERVO_PINS]
    assert np.median(np.diff(starts_ms)) >= 15, "servos must start one after another"


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_and_sigterm_park_the_head(board, rig, stop):
    with talking(board) as run:
        run.send_signal(stop)
        assert run.wait(30) == 0
        assert "Traceback" not in run.stderr.read()
    assert_parked(board, rig)


def test_the_board_parks_by_itself_when_the_host_is_killed(board, rig):
    with talking(board) as run:
        run.kill()
    wait_until(board.is_off)
    assert_parked(board, rig)


def test_the_head_wakes_again_after_the_host_was_paused(board):
    with talking(board) as run:
        run.send_signal(signal.SIGSTOP)
        wait_until(board.is_off)
        before = len(board.history("PA8"))
        run.send_signal(signal.SIGCONT)
        wait_until(lambda: max(board.history("PA8")[before:], default=0) > 1580)


def test_the_stop_switch_cuts_power(board):
    with talking(board):
        board.set_input(nucleo_f446re.STOP_SWITCH, 1)
        wait_until(board.is_off)
    assert board.history(nucleo_f446re.POWER_ENABLE).count(1) == 1


def test_a_crash_of_the_firmware_cuts_power(board):
    with talking(board):
        board.process.send_signal(signal.SIGINT)
        board.process.wait(30)
    assert board.is_off()


def test_the_pin_map_is_the_boards(shared):
    with open(shared / "nucleo_f446re_pins.csv") as file:
        pins = {row["role"]: row for row in csv.DictReader(file)}
    rows = [pins[f"servo{k}"] for k in range(25)]
    assert list(nucleo_f446re.SERVOS) == [(row["pin"], int(row["timer"]), int(row["channel"])) for row in rows]
    assert pins["servo_power_en"]["pin"] == nucleo_f446re.POWER_ENABLE
    assert pins["estop_in"]["pin"] == nucleo_f446re.STOP_SWITCH


def test_it_compiles_for_a_cortex_m_and_fits_the_flash(tmp_path):
    for source in (ROOT / "firmware_stm32/mien_firmware").glob("*.py"):
        command = [sys.executable, "-m", "mpy_cross", "-march=armv7m", "-o", tmp_path / f"{source.stem}.mpy", source]
        subprocess.run(command, check=True)
    assert 0 < sum(path.stat().st_size for path in tmp_path.iterdir()) < 40 * 1024
