"""Watching for people. Run it in a process of its own: a frame takes longer than the head can wait."""

from collections.abc import Callable, Generator
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from mien.companion.people.attention import VIEW_DEG, Attention
from mien.companion.people.detector import find_faces
from mien.companion.people.naming import names_of
from mien.companion.people.pictures import frames
from mien.companion.people.presence import RATE_HZ, Company, Presence
from mien.companion.people.store import People, store_path
from mien.errors import MienError

if TYPE_CHECKING:
    from mien.robot import Robot


def _stamp() -> tuple[int, int] | None:
    try:
        status = store_path().stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_mtime_ns


def watch(
    robot: "Robot",
    camera: str = "0",
    greet: Callable[[str], object] | None = None,
    view_deg: float = VIEW_DEG,
    paced: bool = True,
) -> Generator[Company, None, None]:
    """Yield who is there at each frame, while the head looks at the nearest face and wears the first comer's style.

    `greet` is called with the name of each who arrives, once their style is on. Nothing is watched until it returns.
    Closing the generator frees the camera and gives the robot its own style back.
    """
    attention, presence = Attention(robot, view_deg), Presence()
    stamp, people, saw_a_face = None, People(), False
    try:
        with closing(frames(camera, RATE_HZ, paced)) as pictures:
            for time_s, picture in pictures:
                if stamp != (stamp := _stamp()):  # someone was added or forgotten
                    people = People.load()
                    presence.keep_only([person.name for person in people.everyone])
                faces = find_faces(picture)
                if faces and saw_a_face:  # one frame alone may be the detector's mistake
                    attention.look(time_s, *faces[0].offset())
                saw_a_face = bool(faces)
                company = presence.step(time_s, names_of(people, faces))
                styles = {person.name: person.style for person in people.everyone}
                attention.wear(next(filter(None, map(styles.get, company.present)), None))
                if greet:
                    for name in company.arrived:
                        greet(name)
                yield company
    finally:
        with suppress(MienError):  # the robot may have gone first
            attention.wear(None)
