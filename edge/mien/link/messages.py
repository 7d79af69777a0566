"""What the protocol's words mean to the host: a rig as frames, and a status as a reason."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from mien.rig.schema import Rig
from mien_firmware import protocol as p

_ADC_FULL_SCALE_MV = 3300
STATE_NAMES = ("off", "arming", "live", "parking", "stopped")
STOP_OPEN = "the emergency stop is pressed or not wired; with no switch, set stop_switch = false in the rig"
FAULTS = {
    p.STOP_SWITCH: "the emergency stop was pressed; when all is clear, run: mien wake",
    p.BAD_LIMITS: "the board refused the rig; does it have every channel that the rig names?",
    p.LOW_RAIL: "the servos' voltage was too low; check their supply and fuse, then run: mien wake; "
    "with no divider, set voltage_divider = false in the rig",
    p.POWER_STUCK: "the servos have power while its switch is off; with no switch, set power_switch = false in the rig",
    p.NO_DRIVER: "a PCA9685 does not answer; check SDA, SCL, its 3.3 V and its address, then run: mien wake",
    p.CRASH: "the firmware met an error and cut the power; check any I2C wires, then run: mien wake",
    p.WATCHDOG: "the firmware hung, and its watchdog reset the board; to go on, run: mien wake",
}


class Status(NamedTuple):
    state: int
    fault: int
    flags: int
    check: int
    frames_lost: int
    loop_us: int
    rail_mv: int
    pulses_us: Sequence[int]  # in the rig's order; 0 is no pulse


class Message(NamedTuple):
    kind: int
    words: Sequence[int] = ()


def arming(rig: Rig) -> list[Message]:
    """Return the frames that start this rig: its limits, then ARM."""
    limits = [
        word
        for slot, s in enumerate(rig.servos.values())
        for word in (slot, s.channel, s.min_us, s.max_us, s.parked_us, s.speed_us_per_s, int(s.hold))
    ]
    fitted = (
        p.HAS_STOP_SWITCH * rig.stop_switch
        | p.HAS_POWER_SWITCH * rig.power_switch
        | p.HAS_DIVIDER * rig.voltage_divider
        | p.HAS_PCA9685 * (rig.driver == "pca9685")
    )
    rail_mv = round(_ADC_FULL_SCALE_MV * rig.divider_ratio), round(1000 * rig.min_rail_v)
    clocks_khz = (round(1000 * rig.pca9685_clock_mhz[chip]) for chip in (0, -1))
    size = p.MAX_WORDS // p.LIMIT_WORDS * p.LIMIT_WORDS
    return [
        *(Message(p.LIMITS, limits[at : at + size]) for at in range(0, len(limits), size)),
        Message(p.ARM, (reduce(p.checked, limits, 0), fitted, *rail_mv, *clocks_khz)),
    ]
