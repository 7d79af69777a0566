"""Who is this? One answer, for a photo or a short look through a camera. None stands for a stranger."""

from contextlib import closing
from pathlib import Path

from mien.companion.people.detector import Face, find_faces, find_faces_turned
from mien.companion.people.features import pattern
from mien.companion.people.pictures import frames, read_photo
from mien.companion.people.presence import RATE_HZ, Company, Presence
from mien.companion.people.store import People

_LOOK_S = 2.0


def names_of(people: People, faces: list[Face]) -> list[str | None]:
    return [person.name if (person := people.identify(pattern(face))) else None for face in faces]


def in_photo(people: People, path: Path) -> list[str | None]:
    """Return a name for each face, the largest first."""
    return names_of(people, find_faces_turned(read_photo(path)))


def at_camera(people: People, camera: str) -> list[str | None]:
    presence, company = Presence(), Company(0)
    with closing(frames(camera, RATE_HZ)) as pictures:
        for time_s, picture in pictures:
            company = presence.step(time_s, names_of(people, find_faces(picture)))
            if time_s >= _LOOK_S:
                break
    return [*company.present, *[None] * company.strangers]
