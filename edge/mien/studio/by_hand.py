"""What the calibration tab has the daemon run. Apart from it, so that the daemon need not import the web server."""

from mien.errors import MienError
from mien.loop import Loop
from mien.rig import calibration
from mien.rig.schema import Rig


def position(loop: Loop, name: str) -> tuple[int, bool]:
    """Return where a servo that is being jogged stands, and whether the board is real."""
    jogging = calibration.under_way(loop)
    if not (jogging and jogging.name == name and loop.pipeline.jogs_us and loop.link.is_live):
        raise MienError(f"jog {name} to the place first")
    ((slot, wanted_us),) = loop.pipeline.jogs_us.items()
    if loop.pulses_us()[slot] != wanted_us:
        raise MienError(f"{name} is still on its way")
    return wanted_us, loop.link.is_real


def hand_back(loop: Loop, rig: Rig) -> None:
    """A new rig parks the head on the way, so keep the old one where it is the same."""
    loop.jog({})
    calibration.finish(loop, None if loop.pipeline.rig == rig else rig)


def hold(loop: Loop, rig: Rig, pulses_us: dict[str, int]) -> None:
    hand_back(loop, rig)
    loop.jog({name: servo.rest_us for name, servo in rig.servos.items()} | pulses_us)
