"""The host's link and the firmware's safety rules together, on simulated pins and a simulated clock."""

import json
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien.audio.sources import silence
from mien.clock import SimulatedClock
from mien.errors import MienError
from mien.face.model import Model
from mien.link import buttons
from mien.link.link import Link, stop_note
from mien.link.messages import arming
from mien.link.virtual import VirtualBoard
from mien.loop import Loop
from mien.pipeline import Pipeline
from mien.rig import calibration
from mien.rig.schema import NARROW_US
from mien_firmware import protocol as p

FAR = [2500] * 25


class Cable(VirtualBoard):
    """A virtual board that can be reset, on a cable that can be cut or lose frames."""

    name = "cable"

    def __init__(self, clock, real=False):
        self.clock, self.real, self.is_cut, self.loses = clock, real, False, lambda: False
        self.reset()

    def reset(self):
        super().__init__(self.clock)
        self.pins.is_simulated = not self.real

    def open(self):
        if self.is_cut:
            raise MienError("cable: unplugged")

    def write(self, data):
        self.open()
        if not self.loses():
            super().write(data)


def connect(rig, real=False, cable=None):
    cable = cable or Cable(SimulatedClock(), real)
    return Link(cable, rig, cable.clock, stop_note())


def armed(rig, **options):
    link = connect(rig, **options)
    link.arm()
    return link


def changed(rig, name, **keys):
    return rig.model_copy(update={"servos": rig.servos | {name: rig.servos[name].model_copy(update=keys)}})


def hold(link, pulses_us=FAR, frames=60):
    for _ in range(frames):
        link.clock.sleep(0.02)
        link.send(pulses_us)
    return link.connection.status


def wait(link, seconds):
    link.clock.sleep(seconds)
    link.port.catch_up()


def is_off(link):
    return not link.port.pins.powered and not any(link.port.pins.pulses_us)


def looping(rig, **options):
    return Loop(Pipeline(rig, Model()), connect(rig, **options))


def run(loop, frames):
    source = silence(loop.link.clock)
    return [report for _ in range(frames) if (report := loop.step(next(source)))]


def test_poses_and_arming_move_nothing_before_the_limits(rig):
    link = connect(rig)
    link.connection.exchange(*arming(rig)[-1])
    link.connection.exchange(p.POSE, FAR)
    wait(link, 0.2)
    assert is_off(link) and link.connection.status[:2] == (p.OFF, p.BAD_LIMITS)


def test_pulses_are_clamped_to_the_rig(rig):
    link = armed(rig)
    assert hold(link, [65535] * 25).pulses_us == [servo.max_us for servo in rig.servos.values()]
    assert hold(link, [0] * 25).pulses_us == [servo.min_us for servo in rig.servos.values()]


def test_limits_cannot_be_widened_while_live(rig):
    link = armed(rig)
    for message in arming(changed(rig, "jaw", max_us=2400)):
        link.connection.exchange(*message)
    assert hold(link).pulses_us[0] == rig.servos["jaw"].max_us


@given(st.integers(0, 2**32))
def test_the_board_limits_speed_at_any_frame_rate(rig, seed):
    link, rng = armed(rig), np.random.default_rng(seed)
    before = np.array(hold(link, frames=1).pulses_us)
    speeds = np.array([servo.speed_us_per_s for servo in rig.servos.values()])
    for pause_s in rng.choice([0, 0.001, 0.02, 0.2], 20):
        link.clock.sleep(pause_s)
        after = np.array(link.send(rng.integers(0, 3000, 25).tolist()).pulses_us)
        assert (np.abs(after - before) <= speeds * min(pause_s + 0.0025, 0.03)).all()
        before = after


def test_it_parks_when_frames_stop_and_the_host_brings_it_back(rig):
    link = armed(rig)
    away_us = hold(link).pulses_us
    wait(link, 0.24)
    assert link.port.pins.pulses_us[:25] == away_us
    wait(link, 0.1)
    status = link.send(FAR)
    assert status[:2] == (p.PARKING, p.LINK_TIMEOUT)
    assert 0 < away_us[0] - status.pulses_us[0] <= 100
    assert link.send(FAR).pulses_us == status.pulses_us and link.is_live
    wait(link, 2)
    assert is_off(link)
    assert hold(link).pulses_us == away_us


def test_a_host_that_dies_while_arming_leaves_it_off(rig):
    link = connect(rig)
    link.wake()
    assert 0 < sum(map(bool, hold(link, frames=15).pulses_us)) < 25
    wait(link, 2)
    assert is_off(link)


def test_a_held_servo_keeps_its_pulse_until_a_stop(rig):
    link = armed(changed(rig, "neck_pitch", hold=True, park_us=1550))
    link.close()
    pins = link.port.pins
    assert pins.powered and pins.pulses_us == [1550 * (channel == 23) for channel in range(32)]
    link = connect(link.rig, cable=link.port)
    link.wake()
    for _ in range(50):
        hold(link, [1550] * 25, 1)
        assert pins.powered and pins.pulses_us[23] == 1550
    link.close()
    pins.stop_pressed = True
    wait(link, 0.001)
    assert is_off(link)


def test_a_new_rig_lets_go_of_what_the_old_one_held(rig):
    link = armed(changed(rig, "neck_pitch", hold=True))
    link.use_rig(rig.model_copy(update={"servos": {"jaw": rig.servos["jaw"]}, "opposed": []}))
    assert hold(link, [1600]).state == p.LIVE
    assert link.port.pins.pulses_us == [1600] + [0] * 31


def test_a_changed_park_pose_is_eased_to(rig):
    link = armed(rig)
    link.use_rig(changed(rig, "jaw", park_us=1800))
    path_us = [us for _ in range(90) if (us := hold(link, [1800] * 25, 1).pulses_us[0])]
    assert (path_us[0], path_us[-1]) == (1500, 1800) and np.diff(path_us).max() <= 30


@pytest.mark.parametrize("board_forgets", [False, True])
@pytest.mark.parametrize("host_restarts", [False, True])
def test_the_emergency_stop_stays_until_a_person_wakes_it(rig, board_forgets, host_restarts):
    link = armed(rig)
    link.port.pins.stop_pressed = True
    wait(link, 0.001)
    assert is_off(link)
    hold(link, frames=1)
    with pytest.raises(MienError, match="emergency stop is pressed"):
        link.wake()
    link.port.pins.stop_pressed = False
    if board_forgets:
        link.port.is_cut = True
        hold(link)
        link.port.reset()
        link.port.is_cut = False
    if host_restarts:
        link = armed(rig, cable=link.port)
    hold(link)
    assert is_off(link) and "was pressed" in link.reason()
    link.wake()
    assert hold(link).state == p.LIVE and link.reason() is None and not stop_note().exists()


def test_a_stop_that_no_host_saw_stays_too(rig):
    cable = armed(rig).port
    cable.pins.stop_pressed = True
    cable.catch_up()
    cable.pins.stop_pressed = False
    assert is_off(armed(rig, cable=cable)) and stop_note().exists()


def test_releasing_a_stop_that_was_pressed_at_the_start_starts_nothing(rig):
    cable = Cable(SimulatedClock())
    cable.pins.stop_pressed = True
    with pytest.raises(MienError, match="stop_switch = false"):
        armed(rig, cable=cable)
    cable.pins.stop_pressed = False
    assert is_off(armed(rig, cable=cable))


@pytest.mark.parametrize(
    ("key", "missing"),
    [
        ("stop_switch", {"stop_pressed": True}),
        ("voltage_divider", {"rail_level": 0}),
        ("power_switch", {"rail": lambda: 1600}),
    ],
)
def test_a_missing_part_is_named_and_the_rig_can_do_without_it(rig, key, missing):
    cable = Cable(SimulatedClock())
    vars(cable.pins).update(missing)
    with pytest.raises(MienError, match=f"{key} = false"):
        armed(rig, cable=cable)
    assert not any(cable.pins.pulses_us)
    assert armed(rig.model_copy(update={key: False}), cable=cable).is_live


def test_a_dip_of_the_rail_passes_but_a_sag_cuts_the_power(rig):
    link = armed(rig, real=True)
    for frames, state in ((1, p.LIVE), (4, p.STOPPED)):
        link.port.pins.rail_level = 1200  # 3.9 V
        hold(link, frames=frames)
        link.port.pins.rail_level = 1600
        assert hold(link).state == state
    assert is_off(link) and "voltage was too low" in link.reason()


@pytest.mark.parametrize(
    "wrong",
    [{"max_us": 2600}, {"min_us": 400}, {"park_us": 2400}, {"channel": 1}, {"channel": 40}, {"speed_us_per_s": 0}],
)
def test_the_board_refuses_limits_that_a_faulty_host_sends(rig, wrong):
    link = connect(changed(rig, "jaw", **wrong))
    with pytest.raises(MienError, match="refused the rig"):
        link.arm()
    assert is_off(link)


@pytest.mark.parametrize(
    ("lack", "cause"), [({"outputs": [abs] * 24}, "every channel"), ({"driver": lambda clocks: None}, "PCA9685")]
)
def test_a_missing_output_is_named(rig, lack, cause):
    link = connect(rig)
    vars(link.port.pins).update(lack)
    with pytest.raises(MienError, match=cause):
        link.arm()
    assert is_off(link)


def test_an_earlier_rigs_limits_are_never_armed_for_lost_ones(rig):
    link = armed(changed(rig, "jaw", max_us=2400))
    link.close()
    link.connection.exchange(*arming(rig)[-1])
    wait(link, 0.2)
    assert is_off(link)


@given(st.integers(0, 2**32))
def test_it_starts_over_a_lossy_wire_and_counts_the_losses(rig, seed):
    link, rng, lost = connect(rig), np.random.default_rng(seed), []
    link.connection.greet()
    link.port.loses = lambda: lost.append(rng.random() < 0.03) or lost[-1]
    link.arm()
    assert link.is_live and link.connection.status.frames_lost == sum(lost)


def test_another_protocol_version_is_named_and_moves_nothing(rig, monkeypatch):
    link = connect(rig)
    write = link.port.write

    def newer_firmware(data):
        with monkeypatch.context() as patch:
            patch.setattr(p, "VERSION", 99)
            write(data)

    link.port.write = newer_firmware
    with pytest.raises(MienError, match="speaks protocol 99"):
        link.arm()
    assert is_off(link)


def test_after_an_unplug_frames_go_on_and_the_head_eases_back_within_two_seconds(rig):
    with looping(rig) as loop:
        loop.jog({"jaw": 1900})
        run(loop, 20)
        loop.link.port.is_cut = True
        assert len(run(loop, 100)) == 100
        assert (loop.condition()["link_up"], loop.condition()["reason"]) == (False, "cable: unplugged")
        loop.link.port.reset()
        loop.link.port.is_cut = False
        jaw_us = [report.pulses_us[0] for report in run(loop, 100) if report.pulses_us[0]]
        assert (jaw_us[0], jaw_us[-1]) == (1500, 1900) and np.diff(jaw_us).max() <= 20


def test_waking_stopping_and_changing_the_rig_never_hold_up_a_frame(rig):
    with looping(rig) as loop:
        for action, state in ((loop.stop, "off"), (loop.wake, "live"), (lambda: loop.use_rig(rig), "live")):
            start_s = loop.link.clock.now_s()
            action()
            assert loop.link.clock.now_s() - start_s < 0.002
            reports = run(loop, 70)
            assert len(reports) >= 67 and max(report.latency_s for report in reports) < 0.065
            assert json.loads(json.dumps(loop.condition()))["board_state"] == state


def test_a_lent_port_is_parked_first_and_taken_back_when_the_borrower_dies(rig):
    link = armed(rig)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as borrower:
        link.borrower = borrower.pid
        assert hold(link) is None and is_off(link) and "being replaced" in link.reason()
    assert hold(link).state == p.LIVE


def test_only_real_pins_narrow_an_uncalibrated_servo(rig):
    rig = changed(rig, "neck_yaw", calibrated=True)
    assert hold(armed(rig)).pulses_us[0] == 1900
    with looping(rig, real=True) as loop:
        pulses_us = hold(loop.link).pulses_us
        assert (pulses_us[0], pulses_us[22]) == (1500 + NARROW_US, 1880)
        assert len(loop.condition()["narrowed"]) == 24
        assert loop.pipeline.mapping.pulses_us(np.ones((1, 64)))[0, :22].max() == 1500 + NARROW_US


def test_a_calibration_gains_ground_slowly_relaxes_and_ends_by_itself(rig):
    with looping(rig, real=True) as loop:
        assert [calibration.nudge(loop, "jaw", 500) for _ in range(5)] == [1475] * 5
        run(loop, 80)
        path_us = []
        for _ in range(100):
            calibration.nudge(loop, "jaw", 500)
            path_us += [report.pulses_us for report in run(loop, 1)]
        jaw_us, *others_us = np.transpose(path_us)
        assert jaw_us[-1] < 1200 and np.abs(np.diff(jaw_us)).max() <= 7 and (np.array(others_us) == 1500).all()
        loop.link.clock.sleep(calibration.RELAX_S)
        assert run(loop, 200)[-1].pulses_us[0] == 1500 and loop.condition()["calibrating"] == "jaw"
        loop.link.clock.sleep(calibration.ABANDONED_S)
        run(loop, 1)
        assert loop.pipeline.rig == rig and loop.condition()["calibrating"] is None


def test_buttons_are_debounced_and_timed_from_the_cue_across_the_clocks_wrap(rig):
    with looping(rig) as loop:
        clock = loop.link.clock
        clock.sleep(2**30 / 1e6 - clock.now_s() - 0.2)
        buttons.press(loop, 1)
        clock.sleep(0.1)
        buttons.set_cue(loop, True)
        assert loop.link.port.pins.cue_lit
        clock.sleep(0.25)
        buttons.set_cue(loop, True)  # again, as after a lost answer
        for down in (True, False, True, False):  # a tap whose release hides among its bounces
            buttons.press(loop, 0, down)
            clock.sleep(0.001)
        clock.sleep(0.02)
        early, tap, release = buttons.fetch_edges(loop)
        assert early == (1, True, pytest.approx(-100_000, abs=500), False)
        assert tap == (0, True, pytest.approx(250_000, abs=300), True)
        assert release[:2] == (0, False)
        assert buttons.fetch_edges(loop) == []
        for k in range(100):
            clock.sleep(0.02)
            buttons.press(loop, 0, k % 2 == 0)
        assert [edge.down for edge in buttons.fetch_edges(loop)] == [True, False] * 32


def test_other_wiring_is_never_taken_over_under_power(rig):
    link = armed(changed(rig, "neck_pitch", hold=True))
    link.close()
    for message in arming(link.rig.model_copy(update={"driver": "pca9685"})):
        link.connection.exchange(*message)
    assert is_off(link)


def test_a_live_board_ignores_clear_and_its_own_echo_and_a_reset_cuts_the_power(rig):
    link = armed(rig)
    assert link.connection.exchange(p.STATUS, FAR) is None
    assert link.connection.exchange(p.CLEAR)[p.STATE] == p.LIVE
    link.connection.exchange(p.RESET)
    assert is_off(link) and link.port.controller.wants_reset


def test_a_later_fault_does_not_hide_an_emergency_stop(rig):
    link = armed(rig)
    link.port.pins.stop_pressed = True
    link.port.catch_up()
    link.port.controller.safety.stop(p.CRASH)
    assert hold(link).fault == p.STOP_SWITCH


def test_a_wake_does_not_undo_a_stop_that_came_later_while_the_cable_was_out(rig):
    link = armed(changed(rig, "neck_pitch", hold=True))
    link.port.is_cut = True
    hold(link)
    link.wake()
    for pressed in (True, False):
        link.port.pins.stop_pressed = pressed
        wait(link, 0.1)
    link.port.is_cut = False
    assert hold(link).state == p.STOPPED and is_off(link)
