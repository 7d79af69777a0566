"""The games as people reach them: in a real terminal, on the firmware's buttons, and in a real browser."""

import os
import select
import signal
import subprocess
import sys
import termios
import time
from contextlib import contextmanager
from itertools import groupby

import pytest

from games_support import read_log
from mien_firmware import nucleo_f446re
from studio_support import page_at, studio
from support import MIEN, mien, wait_until

QUICK = ["--feedback", "0.3", "--pause", "0", "--rest", "0"]


class Terminal:
    def __init__(self):
        self.master, self.slave = os.openpty()
        self.seen, self._at = b"", 0

    def expect(self, text):
        def has_come():
            while select.select([self.master], [], [], 0)[0]:
                self.seen += os.read(self.master, 65536)
            return text.encode() in self.seen[self._at :]

        wait_until(has_come, 60)
        self._at = self.seen.index(text.encode(), self._at) + len(text)

    def answer(self, keys):
        self.expect("Wait")
        self.expect("Press")
        time.sleep(0.05)
        os.write(self.master, keys)


@contextmanager
def playing(*arguments, command=MIEN):
    terminal = Terminal()
    line, env = [*command, "play", *map(str, arguments)], os.environ | {"TERM": "xterm", "COLUMNS": "160"}
    with subprocess.Popen(line, stdin=terminal.slave, stdout=terminal.slave, stderr=terminal.slave, env=env) as process:
        try:
            terminal.process = process
            yield terminal
            terminal.expect("The log is")
            assert process.wait(60) == 0
            assert termios.tcgetattr(terminal.slave)[3] & termios.ECHO
        finally:
            process.kill()


def test_one_player_plays_on_the_base_install_and_ctrl_c_keeps_the_log(home):
    blocked = "import sys; sys.modules.update(dict.fromkeys(['scipy', 'hmmlearn', 'matplotlib', 'torch', 'mne']))"
    command = [sys.executable, "-c", f"{blocked}; from mien.cli import main; main()"]
    with playing("compete", *QUICK, command=command) as terminal:
        terminal.answer(b" ")
        terminal.expect("trial 2")
        os.write(terminal.master, b" ")
        terminal.expect("Too early")
        terminal.process.send_signal(signal.SIGINT)
    first, second = read_log(next(home.glob("games/sub-You_ses-*_task-compete_events.tsv")))[:2]
    assert (first["press"], second["press"], first["input_device"]) == ("ok", "early", "terminal keyboard")
    assert b"fitted to simulated players, not to people" in terminal.seen


def test_two_players_share_a_keyboard(tmp_path):
    with playing(
        "compete", "--player", "Ann", "--player", "Bo", "--trials", 1, "--log", tmp_path / "a.tsv", *QUICK
    ) as t:
        t.answer(b"L")
        t.expect("Competition: Ann -1, Bo +1")
    assert [row["press"] for row in read_log(tmp_path / "a.tsv")] == ["missed", "ok"]


def test_in_the_blind_study_each_player_has_a_terminal(tmp_path):
    other = Terminal()
    options = ["--player", "Ann", "--player", "Bo", "--screen", os.ttyname(other.slave), "--log", tmp_path / "a.tsv"]
    with playing("protocol", "--blind", *options, *QUICK) as terminal:
        other.answer(b"x")
        terminal.expect("No press")
        assert b"Bo" not in terminal.seen and b"Ann" not in other.seen and b"model" not in terminal.seen + other.seen
        terminal.process.send_signal(signal.SIGINT)
    assert [row["press"] for row in read_log(tmp_path / "a.tsv")][:2] == ["missed", "ok"]


def test_the_firmware_times_presses_from_its_cue_light(board, tmp_path):
    options = ["--player", "Ann", "--player", "Bo", "--trials", 2, "--log", tmp_path / "a.tsv", "--port", board.port]
    with playing("compete", "--buttons", *options, "--feedback", 1, "--pause", 0) as terminal:
        terminal.expect("Wait")
        board.press(1)
        wait_until(lambda: board.levels()[nucleo_f446re.CUE_LIGHT])
        time.sleep(0.1)
        board.press(0)
        terminal.expect("Too early")
        board.press(0, False)
        terminal.expect("Let go between trials")
    rows = read_log(tmp_path / "a.tsv")
    assert [row["press"] for row in rows] == ["ok", "early", "missed", "held"]
    assert float(rows[0]["response_time"]) >= 0.1 and rows[0]["input_device"] == "board buttons"
    assert [lit for lit, _ in groupby(board.history(nucleo_f446re.CUE_LIGHT))] == [0, 1, 0, 1, 0]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["compete"], "needs a terminal"),
        (["compete", "--log", "a.csv"], "must end in .tsv"),
        (["protocol", "--blind", "--player", "a", "--player", "b"], "a screen for each player"),
    ],
)
def test_play_refuses_in_one_line(arguments, cause, home):
    result = mien("play", *arguments, stdin=subprocess.DEVNULL)
    assert result.returncode == 1 and cause in result.stderr and result.stderr.count("\n") == 1
    assert not list(home.glob("games/*"))


def test_playing_in_the_studio(home):
    with studio() as client, page_at(client.address + "#play") as page:
        assert "no buttons" in client.post("/api/play/start", json={"kind": "compete", "buttons": True}).text
        page.select_option("[name=kind]", "compete")
        page.get_by_label("First player", exact=True).fill("Ann")
        page.get_by_role("button", name="Start", exact=True).click()
        page.get_by_text("fitted to simulated players").wait_for()
        assert "going on" in client.post("/api/play/start", json={"kind": "compete"}).text
        page.wait_for_selector(".circle.go")
        page.evaluate("new Promise(requestAnimationFrame)")
        page.keyboard.press("Space", delay=50)
        page.locator(".verdict", has_text=" 1").wait_for()
        page.get_by_role("button", name="End the game").click()
        page.get_by_text("Competition: Ann").wait_for()
        with page.expect_download() as download:
            page.get_by_text("Download the log").click()
        row = read_log(download.value.path())[0]
        assert (row["player"], row["press"], row["input_device"]) == ("Ann", "ok", "studio page")
        assert client.get("/api/play/view").json()["playing"] is False

        start = {"kind": "blind", "players": ["Ann", "Bo"], "feedback_s": 2, "pause_s": 0}
        assert client.post("/api/play/start", json=start).is_success
        page.get_by_text("Choose whose screen this is.").wait_for()
        page.select_option("#play-seat", "1")
        page.get_by_text("Bo (space)").wait_for()
        page.keyboard.down("Space")
        page.get_by_text("Let go between trials").wait_for()
        assert "Ann" not in page.inner_text("#play-seats") and "model" not in page.inner_text("#play-lines")
