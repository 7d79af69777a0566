"""All that is known of anyone, in one private file: names, styles, the faces' patterns and the network."""

import fcntl
import json
import os
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from mien.companion.people.network import Network
from mien.companion.people.recogniser import Recogniser, learn
from mien.errors import MienError
from mien.face.style import Style
from mien.files import MIB, replacing, within
from mien.settings import home

FORMAT = 1
MAX_PEOPLE = 50
MAX_FACES = 10  # a person; the bar for strangers is measured no further
MAX_NAME_CHARACTERS = 64


@dataclass(frozen=True, eq=False)
class Person:
    name: str
    faces: np.ndarray  # (face, view, pattern)
    style: Style | None = None


def store_path() -> Path:
    return home() / "people" / "people.npz"


def clean_name(name: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", name).split())
    if not 0 < len(name) <= MAX_NAME_CHARACTERS or any(unicodedata.category(c) in ("Cc", "Cs") for c in name):
        raise MienError(f"a name is 1 to {MAX_NAME_CHARACTERS} characters, with no control characters")
    return name


class People:
    """The people known at the moment of `load`."""

    def __init__(self, people: Sequence[Person] = (), network: Network | None = None) -> None:
        self.everyone = tuple(people)
        self._recogniser = Recogniser([person.faces for person in people], network) if network else None

    @classmethod
    def load(cls) -> "People":
        path = store_path()
        try:
            with within(path, 1024 * MIB).open("rb") as stream, np.load(stream) as file:
                if (version := int(file["version"])) != FORMAT:
                    raise MienError(f"{path}: this Mien reads people format {FORMAT}, not {version}")
                people = [
                    Person(entry["name"], file[f"faces{k}"], entry["style"] and Style(**entry["style"]))
                    for k, entry in enumerate(json.loads(str(file["people"])))
                ]
                return cls(people, Network(*(file[field.name] for field in fields(Network))))
        except FileNotFoundError:
            return cls()
        except (BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
            raise MienError(f"{path}: damaged; `mien people forget --all` starts afresh") from error

    def named(self, name: str) -> Person | None:
        wanted = clean_name(name).casefold()
        return next((person for person in self.everyone if person.name.casefold() == wanted), None)

    def identify(self, pattern: np.ndarray) -> Person | None:
        """Return whose face this is, or None for a stranger."""
        if self._recogniser and (match := self._recogniser.match(pattern)).is_accepted:
            return self.everyone[match.person]
        return None


def add(name: str, faces: Sequence[np.ndarray], style: Style | None = None) -> Person:
    """Learn a person, or more faces or another style of one who is known. Their newest `MAX_FACES` faces stay."""
    with _changing():
        known = People.load()
        old = known.named(name)
        if not old and not len(faces):
            raise MienError(f"{clean_name(name)} is not known yet: give photos, or --camera")
        if not old and len(known.everyone) >= MAX_PEOPLE:
            raise MienError(f"the limit is {MAX_PEOPLE} people; forget one first")
        # A photo given twice teaches nothing more, and would raise the bar.
        given = np.array([*(old.faces if old else ()), *faces], np.float16)
        kept = np.array(list({face.tobytes(): face for face in given}.values())[-MAX_FACES:])
        person = replace(old, faces=kept) if old else Person(clean_name(name), kept)
        if style is not None:
            person = replace(person, style=style)
        _save([*(other for other in known.everyone if other is not old), person])
        return person


def forget(name: str) -> Person:
    """Remove a person. The network is trained afresh, so that its weights keep nothing of them."""
    with _changing():
        known = People.load()
        if not (person := known.named(name)):
            raise MienError(f"nobody is called {clean_name(name)}")
        _save([other for other in known.everyone if other is not person])
        return person


def forget_all() -> None:
    with _changing():
        _save([])


@contextmanager
def _changing() -> Iterator[None]:
    """Hold the folder against other writers."""
    folder = store_path().parent
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.chmod(0o700)
    handle = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX)
        for scratch in folder.glob(f".*.{store_path().name}"):  # a power cut's leavings would outlive `forget`
            scratch.unlink()
        yield
    finally:
        os.close(handle)


def _save(people: list[Person]) -> None:
    if not people:
        return store_path().unlink(missing_ok=True)
    people = sorted(people, key=lambda person: person.name.casefold())
    network, _ = learn([person.faces for person in people])
    arrays: dict[str, Any] = vars(network) | {f"faces{k}": person.faces for k, person in enumerate(people)}
    entries = json.dumps(
        [{"name": person.name, "style": person.style and person.style.model_dump()} for person in people]
    )
    with replacing(store_path()) as scratch:
        scratch.touch(0o600)
        np.savez(scratch, version=FORMAT, people=entries, **arrays)
