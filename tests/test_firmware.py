"""`mien run` against the firmware under a real MicroPython interpreter."""

import csv
import os
import runpy
import shutil
import signal
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from importlib.metadata import distribution

import numpy as np
import pytest

from mien import Robot
from mien.audio.file import AudioFile
from mien.demo import CLIP
from mien.face.model import Model
from mien.link import buttons, flashing
from mien.link.link import Link
from mien.link.ports import SerialPort
from mien.loop import Loop
from mien.pipeline import Pipeline
from mien.rig.editing import edit_servos
from mien_firmware import nucleo_f446re
from mien_firmware import protocol as p
from support import MIEN, ROOT, Board, mien, read_table, wait_until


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
    assert pins["rail_adc"]["pin"] == nucleo_f446re.RAIL_ADC
    assert (pins["button0"]["pin"], pins["button1"]["pin"]) == nucleo_f446re.BUTTONS
    assert (pins["link_tx"]["pin"], pins["link_rx"]["pin"]) == nucleo_f446re.LINK_PINS
    assert not {nucleo_f446re.CUE_LIGHT, nucleo_f446re.PCA9685_DISABLE} & {row["pin"] for row in pins.values()}


def test_it_compiles_for_a_cortex_m_and_fits_the_flash():
    clusters = sum(-(-len(content) // 512) for content in flashing.compiled("armv7emsp").values())
    print(f"{clusters / 2} KiB in clusters of 512 bytes")
    assert 0 < clusters * 512 < 32 * 1024


def reason(robot):
    return robot.call(Loop.condition)["reason"] or ""


def test_it_stays_live_across_the_wrap_of_its_clocks_and_still_times_out(board, rig):
    with closing(Link.open(board.port, rig)) as link:
        link.arm()
        booted_ms = next(ms for ms, name, _ in board.events() if name == "boot")
        while board.events()[-1][0] < booted_ms + 2500:
            link.send([1500 + int(time.monotonic() * 200) % 200] * 25)
            time.sleep(0.02)
            assert link.connection.status.state != p.STOPPED
        assert link.connection.status.loop_us > 0
        wait_until(board.is_off)
    assert_parked(board, rig)


@pytest.mark.parametrize("mishap", ["reset", "unplug"])
def test_the_head_comes_back_after(board, mishap):
    with Robot(port=board.port) as robot:
        robot.call(Loop.jog, {"jaw": 1900})
        wait_until(lambda: board.levels()["PA8"] == 1900)
        getattr(board, mishap)()
        if mishap == "unplug":
            wait_until(lambda: "plugged" in reason(robot))
            board.plug()
        wait_until(lambda: board.levels()["PA8"] == 1900)
    events = board.events()
    started_ms = [ms for ms, name, _ in events if name == "kbd_intr"][-1]
    jaw = [(ms, value) for ms, name, value in events if name == "PA8" and value and ms > started_ms]
    print(f"moving {jaw[1][0] - started_ms} ms after the firmware started")
    assert jaw[0][1] == 1500 and np.diff([value for _, value in jaw[:6]]).max() <= 60


@pytest.mark.parametrize(
    ("cause", "level", "cured", "told"),
    [("rail_mv", 3900, 5000, "voltage was too low"), ("allocate", 1, 0, "an error")],
)
def test_a_fault_cuts_power_and_is_named_until_a_wake(board, cause, level, cured, told):
    with Robot(port=board.port) as robot:
        board.set_input(cause, level)
        wait_until(lambda: told in reason(robot))
        board.set_input(cause, cured)
        assert board.is_off() and told in reason(robot)
        robot.wake()
        wait_until(lambda: not reason(robot))


def test_a_watchdog_reset_is_named_and_starts_nothing(board):
    assert not board.history("watchdog"), "it would reset the board in the middle of a copy"
    with Robot(port=board.port) as robot:
        assert board.history("watchdog") == [1000]
        board.reset("watchdog")
        wait_until(lambda: "watchdog" in reason(robot))
        assert board.is_off() and not robot.state()["awake"]


def test_a_stop_outlasts_the_service_and_the_boards_power_until_mien_wake(board, short_wav):
    with Robot(port=board.port) as robot:
        board.set_input(nucleo_f446re.STOP_SWITCH, 1)
        wait_until(lambda: "emergency stop" in reason(robot))
    board.unplug()
    board.plug()
    assert "run: mien wake" in mien("run", "--input", short_wav, "--port", board.port, "--duration", 0.5).stderr
    assert board.history(nucleo_f446re.POWER_ENABLE).count(1) == 1
    assert mien("wake", "--port", board.port).returncode == 0
    with Robot(port=board.port):
        assert not board.is_off()


def test_real_pins_get_a_narrow_range_and_report_their_voltage(micropython, tmp_path):
    with closing(Board(micropython, tmp_path, real=True)) as board, Robot(port=board.port) as robot:
        robot.call(Loop.jog, {"jaw": 1900})
        wait_until(lambda: board.levels()["PA8"] == 1550)
        assert robot.call(Loop.condition)["voltage_v"] == pytest.approx(5, abs=0.01)
    assert max(board.history("PA8")) == 1550


def test_pca9685_chips_are_trimmed_and_a_broken_bus_cuts_power(board):
    path = edit_servos("cogley", {})
    path.write_text(path.read_text().replace("[25.0, 25.0]", "[27.0]"))
    board.set_input("pca9685_khz", 27_000)
    with Robot(port=board.port, rig="cogley") as robot:
        robot.call(Loop.jog, {"jaw_left": 1800, "outer_brow_right": 1700})
        wait_until(lambda: abs(board.levels()["pca0"] - 1800) <= 3 and abs(board.levels()["pca20"] - 1700) <= 3)
        assert not board.levels()[nucleo_f446re.PCA9685_DISABLE] and not any(board.history("PA8"))
        board.set_input("i2c_broken", 1)
        wait_until(lambda: "I2C" in reason(robot))
        assert board.is_off() and board.levels()[nucleo_f446re.PCA9685_DISABLE]
        robot.wake()
        wait_until(lambda: "PCA9685 does not answer" in reason(robot))
        board.set_input("i2c_broken", 0)
        robot.wake()
        wait_until(lambda: not reason(robot))
    assert not any(board.levels()[f"pca{channel}"] for channel in range(32))


def test_buttons_are_timed_by_the_firmware(board):
    with Robot(port=board.port, rig="skull") as robot:
        robot.call(buttons.set_cue, True)
        board.press(1)
        time.sleep(0.1)  # so that the time of the fetch would be wrong
        (edge,) = robot.call(buttons.fetch_edges)
    times_ms = {name: ms for ms, name, _ in board.events()}
    assert (edge.button, edge.down, edge.cue_lit) == (1, True, True)
    assert edge.after_cue_us / 1000 == pytest.approx(times_ms["in:PC3"] - times_ms["PC10"], abs=50)


def test_a_port_that_takes_nothing_never_blocks():
    master, slave = os.openpty()
    with closing(SerialPort(os.ttyname(slave))) as port:
        for _ in range(10_000):  # many times what a pty holds
            port.write(bytes(60))
        assert port.read(0) == b""
    os.close(master)
    os.close(slave)


def test_a_million_bad_frames_move_nothing_past_its_limits(micropython):
    script, path = ROOT / "tests/micropython/fuzz.py", {"MICROPYPATH": str(ROOT / "firmware_stm32")}
    result = subprocess.run([micropython, script, "1000000"], env=path, capture_output=True, text=True)
    print(result.stdout)
    assert result.returncode == 0, result.stderr
    counts = {name: int(count) for name, count in map(str.split, result.stdout.splitlines())}
    assert counts["frames"] == 1_000_000 and counts["pulses"] > 100_000 and counts["good_poses_taken"] > 10_000
    assert all(counts[f"state{state}"] for state in range(5))


def test_it_type_checks_against_the_stm32_stubs(tmp_path):
    for name in ("micropython-stm32-stubs", "micropython-stdlib-stubs"):
        for file in distribution(name).files:
            (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file.locate(), tmp_path / file)
    wrong = tmp_path / "wrong.py"  # shows that the stubs are in force
    wrong.write_text("import pyb, utime\npyb.Timer(1).source_frequency()\nutime.monotonic_ns()\n")
    sources = [path for path in flashing.SOURCE.rglob("*.py") if path.stem != "hosted"]
    options = ["--config-file=", "--no-site-packages", f"--custom-typeshed-dir={tmp_path}", "--cache-dir=/dev/null"]
    command = [sys.executable, "-m", "mypy", *options, "--disallow-untyped-defs", wrong, *sources]
    output = subprocess.run(command, env={"MYPYPATH": str(tmp_path)}, cwd=tmp_path, capture_output=True, text=True)
    errors = [line for line in output.stdout.splitlines() if ".py:" in line and ": error:" in line]
    assert [line.split(":")[0] for line in errors] == ["wrong.py"] * 2, output.stdout


def test_the_wiring_pages_are_those_of_the_pin_map():
    for name, page in runpy.run_path(ROOT / "hw/generate.py")["PAGES"].items():
        assert (ROOT / "hw" / name).read_text(encoding="utf-8") == page(), "run: python hw/generate.py"
