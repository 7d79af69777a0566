import threading

import pytest

from mien import MienError, Robot
from mien.audio.sources import paced, silence
from mien.clock import Clock
from support import wait_until


@pytest.fixture
def mute(monkeypatch):
    def no_speaker(name, kind):
        raise MienError("no speaker found")

    monkeypatch.setattr("mien.robot.find_device", no_speaker)


def test_it_feels_speaks_and_parks(board, short_wav, mute):
    with Robot(port=board.port) as robot:
        robot.feel("happy", 0.7)
        corner = list(robot.rig().servos).index("corner_height_left")
        wait_until(lambda: any(report.pulses_us[corner] > 1620 for report in robot.reports()))
        assert max(board.history("PA8")) < 1510
        robot.say(short_wav)
        assert max(board.history("PA8")) > 1600
    assert board.is_off()


def test_bad_calls_raise_and_leave_it_running(speech, tmp_path):
    with Robot() as robot:
        with pytest.raises(MienError, match="no emotion"):
            robot.feel("hungry")
        with pytest.raises(MienError, match="No such file"):
            robot.say(tmp_path / "missing.wav")
        robot.follow(paced([speech[:3200]], Clock()))
    with pytest.raises(MienError, match="closed"):
        robot.feel("happy")


def test_a_new_source_takes_the_place_of_the_old(speech):
    with Robot() as robot:
        endless = threading.Thread(target=robot.follow, args=[silence(Clock())])
        endless.start()
        wait_until(lambda: robot.follow(paced([speech[:3200]], Clock())) and not endless.is_alive())


def test_a_board_that_dies_leaves_the_robot_running_and_saying_why(board):
    with Robot(port=board.port) as robot:
        board.process.kill()
        wait_until(lambda: "no answer" in (robot.call(lambda loop: loop.condition())["reason"] or ""))
