"""The host's link and the firmware's safety rules together, on simulated pins and a simulated clock."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien.clock import SimulatedClock
from mien.errors import MienError
from mien.link.link import Link
from mien.link.virtual import VirtualBoard
from mien_firmware import protocol as p


def connect(rig):
    clock = SimulatedClock()
    return Link(VirtualBoard(clock), rig, clock)


def hold(link, pulses_us, frames=50):
    for _ in range(frames):
        link.clock.sleep(0.02)
        status = link.send(pulses_us)
    return status


def wait(link, seconds):
    link.clock.sleep(seconds)
    link.port.catch_up()


def test_poses_move_nothing_before_arming(rig):
    link = connect(rig)
    assert hold(link, [1600] * 25).state == p.OFF
    assert not link.port.pins.powered and not any(link.port.pins.pulses_us)


def test_pulses_are_clamped_to_the_rig(rig):
    link = connect(rig)
    link.arm()
    assert hold(link, [65535] * 25).pulses_us == [servo.max_us for servo in rig.servos.values()]
    assert hold(link, [0] * 25).pulses_us == [servo.min_us for servo in rig.servos.values()]


@given(st.integers(0, 2**32))
def test_the_board_limits_speed_at_any_frame_rate(rig, seed):
    link, rng = connect(rig), np.random.default_rng(seed)
    before = np.array(link.arm().pulses_us)
    speeds = np.array([servo.speed_us_per_s for servo in rig.servos.values()])
    for pause_s in rng.choice([0, 0.001, 0.02, 0.2], 20):
        link.clock.sleep(pause_s)
        after = np.array(link.send(rng.integers(0, 3000, 25).tolist()).pulses_us)
        assert (np.abs(after - before) <= speeds * min(pause_s + 0.0025, 0.03)).all()
        before = after


def test_it_parks_when_frames_stop_and_the_host_can_bring_it_back(rig):
    link = connect(rig)
    link.arm()
    away_us = hold(link, [2500] * 25).pulses_us
    wait(link, 0.24)
    assert link.port.pins.pulses_us[:25] == away_us
    wait(link, 0.1)
    status = link.send(away_us)
    assert (status.state, status.fault) == (p.PARKING, p.LINK_TIMEOUT)
    assert 0 < away_us[0] - status.pulses_us[0] <= 100
    assert link.resume(status).pulses_us == status.pulses_us

    wait(link, 2)
    assert not link.port.pins.powered and not any(link.port.pins.pulses_us)
    assert link.resume(link.send(away_us)).state == p.LIVE


def test_the_emergency_stop_latches(rig):
    link = connect(rig)
    link.arm()
    link.port.pins.stop_pressed = True
    wait(link, 0.001)
    assert not link.port.pins.powered and not any(link.port.pins.pulses_us)
    with pytest.raises(MienError, match="emergency stop"):
        link.arm()
    link.port.pins.stop_pressed = False
    with pytest.raises(MienError, match="emergency stop"):
        link.resume(hold(link, [1600] * 25))
    assert not link.port.pins.powered
    assert link.arm().state == p.LIVE


def test_a_rig_can_say_that_it_has_no_stop_switch(rig):
    with_switch, without = connect(rig), connect(rig.model_copy(update={"stop_switch": False}))
    with_switch.port.pins.stop_pressed = without.port.pins.stop_pressed = True
    with pytest.raises(MienError, match="stop_switch = false"):
        with_switch.arm()
    assert without.arm().state == p.LIVE


@pytest.mark.parametrize(
    "wrong",
    [{"max_us": 2600}, {"min_us": 400}, {"park_us": 2400}, {"channel": 1}, {"channel": 40}, {"speed_us_per_s": 0}],
)
def test_the_board_refuses_limits_that_a_faulty_host_sends(rig, wrong):
    link = connect(rig.model_copy(update={"servos": rig.servos | {"jaw": rig.servos["jaw"].model_copy(update=wrong)}}))
    with pytest.raises(MienError, match="refused the rig"):
        link.arm()
    assert not link.port.pins.powered


def test_another_protocol_version_is_named_and_moves_nothing(rig, monkeypatch):
    link = connect(rig)
    receive = link.port._controller.receive

    def newer_firmware(data, length):
        with monkeypatch.context() as patch:
            patch.setattr(p, "VERSION", 99)
            receive(data, length)

    link.port._controller.receive = newer_firmware
    with pytest.raises(MienError, match="speaks protocol 99"):
        link.arm()
    assert not link.port.pins.powered
