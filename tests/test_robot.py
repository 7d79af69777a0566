import os
import threading

import numpy as np
import pytest

from mien import MienError, Robot
from mien.audio.sources import paced, silence
from mien.clock import Clock
from mien.face.channels import INDEX
from mien.loop import Loop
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


def test_a_timed_pose_lets_go_by_itself_and_a_track_leaves_nothing_behind(tmp_path):
    (tmp_path / "track.csv").write_text("time,mouthPucker\n0,0.9\n0.5,0.9\n")
    with Robot() as robot:

        def newest(channel):
            return robot.reports(wait_s=5)[-1].track[INDEX[channel]]

        robot.pose({"mouthSmile": 1}, seconds=0.5)
        wait_until(lambda: any(report.track[INDEX["mouthSmileRight"]] == 1 for report in robot.reports()))
        wait_until(lambda: newest("mouthSmileRight") < 0.5)
        assert robot.play(tmp_path / "track.csv")
        assert max(report.track[INDEX["mouthPucker"]] for report in robot.reports()) == pytest.approx(0.9)
        wait_until(lambda: newest("mouthPucker") < 0.2)


def test_streams_close_their_pipes_and_a_live_one_skips_its_backlog(mute):
    def failing():
        yield bytes(640)
        raise ValueError("the service broke")

    with Robot() as robot:
        open_before = len(os.listdir("/dev/fd"))
        assert robot.stream([bytes(5 * 32_000)], live=True)
        assert np.diff([report.time_s for report in robot.reports()]).max() > 0.5
        with pytest.raises(ValueError, match="service broke"):
            robot.stream(failing())
        wait_until(lambda: len(os.listdir("/dev/fd")) <= open_before and not robot.state()["saying"])


def test_waking_does_not_return_to_a_jog():
    with Robot() as robot:
        robot.call(Loop.jog, {"jaw": 1900})
        robot.stop()
        assert robot.call(lambda loop: loop.pipeline.jogs_us) == {}
