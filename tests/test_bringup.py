"""`mien setup`, `flash`, `calibrate`, `doctor` and `say`, against the firmware and the REPL of a real MicroPython."""

import json
import os
import re
import select
import subprocess
from contextlib import closing, contextmanager

import pytest

from mien import MienError, daemon
from mien.link import flashing, ports
from mien.loop import Loop
from mien.rig.schema import load_rig
from mien.settings import load_settings
from support import MIEN, ROOT, Board, mien, wait_until


@pytest.fixture
def flash(tmp_path):
    (tmp_path / "flash").mkdir()
    return tmp_path / "flash"


@pytest.fixture
def blank(micropython, tmp_path, flash):
    with closing(Board(micropython, tmp_path, flash=flash)) as board:
        yield board


@contextmanager
def service(*arguments):
    """Run the daemon on a pipe that stays open and silent."""
    with subprocess.Popen([*MIEN, "run", "--input", "-", *arguments], stdin=subprocess.PIPE) as run:
        try:
            yield wait_until(daemon.running)
        finally:
            run.terminate()


def test_flash_repairs_an_interrupted_flash_and_borrows_the_port_from_the_daemon(blank, flash):
    (flash / "mien_firmware").mkdir()
    (flash / "mien_firmware/safety.py").write_text("raise ValueError('an old source file')")
    (flash / "mine.txt").write_text("mine")
    with subprocess.Popen([*MIEN, "flash", "--port", blank.port]) as cut:
        wait_until(lambda: len(list(flash.glob("*/*.mpy"))) >= 2)
        cut.kill()
    assert not (flash / "main.py").exists()
    result = mien("flash", "--port", blank.port)
    assert result.returncode == 0, result.stderr
    files = {str(path.relative_to(flash)): path.read_bytes() for path in flash.rglob("*") if path.is_file()}
    assert files == flashing.compiled("x64") | {"mine.txt": b"mine"}

    with service("--port", blank.port, "--rig", "skull") as robot:  # over the one cable
        robot.call(Loop.jog, {"jaw": 0x0703})  # it holds the byte that is Ctrl-C
        wait_until(lambda: blank.levels()["PA8"] == 0x0703)
        result = mien("flash", "--port", blank.port)
        assert result.returncode == 0, result.stderr
        wait_until(lambda: robot.call(Loop.condition)["board_state"] == "live")
    events = [event[1:] for event in blank.events()]
    reset = events.index(("reset", 1))
    assert [us for pin, us in events[:reset] if pin == "PA8" and us][-1] == 1500, "it parks before it is reset"


def test_another_board_needs_only_a_pin_map(blank, tmp_path):
    pins = (ROOT / "firmware_stm32/mien_firmware/nucleo_f446re.py").read_text()
    (tmp_path / "pins.py").write_text(pins.replace("CUE_LIGHT", "LAMP"))
    assert "must also set CUE_LIGHT" in mien("flash", "--port", blank.port, "--pin-map", tmp_path / "pins.py").stderr
    (tmp_path / "pins.py").write_text(pins.replace('"PC10"', '"PD2"'))
    assert mien("flash", "--port", blank.port, "--pin-map", tmp_path / "pins.py").returncode == 0
    assert blank.history("PD2") and not blank.history("PC10")


def test_a_bad_image_and_a_missing_programmer_are_named(tmp_path):
    (tmp_path / "a.dfu").write_bytes(b"DfuSe")
    assert "not an Intel HEX" in mien("flash", "--port", "none", "--micropython", tmp_path / "a.dfu").stderr
    (tmp_path / "st-flash").write_text('#!/bin/sh\necho "$@" > "$0.arguments"; echo "no ST-Link found"; exit 1\n')
    (tmp_path / "st-flash").chmod(0o755)
    (tmp_path / "a.hex").write_text(":00000001FF\n")
    env = os.environ | {"PATH": str(tmp_path)}
    result = mien("flash", "--port", "none", "--micropython", tmp_path / "a.hex", env=env)
    assert result.returncode == 1 and "st-flash: no ST-Link found" in result.stderr
    assert (tmp_path / "st-flash.arguments").read_text().endswith(f"--format ihex write {tmp_path / 'a.hex'}\n")


@pytest.mark.parametrize(("found", "cause"), [([], "no board found"), (["/a", "/b"], "one of /a, /b")])
def test_auto_takes_one_board_and_never_guesses(monkeypatch, found, cause):
    monkeypatch.setattr(ports, "usb_boards", lambda: found)
    with pytest.raises(MienError, match=cause):
        ports.SerialPort("auto")
    monkeypatch.setattr(ports, "usb_boards", lambda: ["/c"])
    assert ports.find_port("auto") == "/c"


def test_setup_asks_and_keeps_the_rest_of_the_file(home, no_sound_card):
    (home / "robot.toml").write_text('# Mine\nmodel = "mine.onnx"\n')
    assert mien("setup", input="9\n4\n/dev/mine\n\n\n", env=no_sound_card).returncode == 0
    assert (home / "robot.toml").read_text() == '# Mine\nmodel = "mine.onnx"\nrig = "skull"\nport = "/dev/mine"\n'
    for wrong, cause in ((["--rig", "nothing"], "no such rig"), (["--speaker", "nothing"], "no single speaker")):
        assert cause in mien("setup", "--yes", "--port", "/dev/other", *wrong, env=no_sound_card).stderr
    assert load_settings().port == "/dev/mine" and (home / "rigs/skull.toml").exists()
    mien("setup", "--yes", "--port", "virtual", env=no_sound_card)
    assert (load_settings().port, load_settings().rig) == (None, "skull")


def findings(env, *arguments):
    result = mien("doctor", "--json", *arguments, env=env)
    found = {finding["check"]: f"{finding['level']}: {finding['text']}" for finding in json.loads(result.stdout)}
    assert result.returncode == any(text.startswith("fail") for text in found.values())
    return found


def test_doctor_checks_real_devices_and_moves_nothing(board, card):
    found = findings(card, "--port", board.port)
    assert all(found[check].startswith("ok") for check in ("model", "speaker", "port", "firmware", "speed")), found
    assert "mien calibrate" in found["rig"] and "pure silence" in found["microphone"]
    board.set_input("PC4", 1)
    assert re.match("fail.*stop_switch = false", findings(card, "--port", board.port)["firmware"])
    assert 1 not in board.history("PB12")


def test_doctor_says_how_to_fix_what_is_missing(no_sound_card, tmp_path, home):
    (home / "robot.toml").write_text('role = "conversing"\nvoice = "gone.onnx"')
    found = findings(no_sound_card, "--port", tmp_path / "port", "--model", tmp_path / "none.onnx")
    assert re.match("fail.*mien setup", found["port"]) and re.match("fail.*shipped", found["model"])
    assert re.match("fail.*gone.onnx.*mien setup", found["voice"])
    assert all(found[check].startswith("note") for check in ("firmware", "speed", "microphone"))


class Terminal:
    def __init__(self, *arguments):
        self._master, slave = os.openpty()
        self.process = subprocess.Popen([*MIEN, *arguments], stdin=slave, stdout=slave, stderr=slave)
        os.close(slave)

    def answer(self, prompt, key):
        seen = b""
        while not re.search(prompt, seen.decode(errors="ignore")):
            assert select.select([self._master], [], [], 30)[0], seen
            seen += os.read(self._master, 4096)
        os.write(self._master, key.encode())

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._master)


def test_calibrate_and_say_work_through_the_daemon(micropython, tmp_path, short_wav, no_sound_card, monkeypatch):
    for name in ("ALSA_CONFIG_PATH", "PULSE_SERVER"):
        monkeypatch.setenv(name, no_sound_card[name])
    assert "virtual board has no ends" in mien("calibrate").stderr
    with closing(Board(micropython, tmp_path, real=True)) as board, service("--port", board.port, "--rig", "skull"):
        with closing(Terminal("calibrate")) as terminal:
            terminal.answer("Rest.*1500", "-")
            terminal.answer("1490", "\n")
            terminal.answer("toward jawOpen", "n")  # it is mounted the other way round
            for pulse_us in range(1490, 1390, -10):
                terminal.answer(f"Press - to jawOpen.*{pulse_us}", "\x1b[B")
                wait_until(lambda us=pulse_us: board.levels()["PA8"] == us - 10)
            terminal.answer("1390", "\n")
            terminal.answer("Saved in", "")
            assert terminal.process.wait(30) == 0
        jaw = load_rig("skull").servos["jaw"]
        assert (jaw.min_us, jaw.rest_us, jaw.max_us, jaw.calibrated) == (1390, 1490, 1490, True)
        assert (jaw.at_min, jaw.at_max) == ({"jawOpen": 0.5}, {})
        wait_until(lambda: not daemon.running().call(Loop.condition)["reason"])
        before = len(board.history("PA8"))
        assert mien("say", short_wav.name, cwd=short_wav.parent).returncode == 0
        assert 1390 <= min(us for us in board.history("PA8")[before:] if us) < 1460


def test_calibrate_changes_nothing_when_it_is_left_and_parks(board, home):
    result = mien("calibrate", "--port", board.port, "jaw", "upper_lip", input="+\ns+q")
    assert result.returncode == 0 and "Nothing was changed" in result.stdout
    assert board.is_off() and not (home / "rigs").exists()
