"""One process owns the port and the sound devices. Others reach its `Robot` through a private socket."""

import fcntl
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import Enum
from functools import partial
from multiprocessing.connection import Client, Connection, Listener
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from mien.errors import MienError
from mien.settings import Settings, home

if TYPE_CHECKING:
    from mien.robot import Robot


def private_folder() -> Path:
    """Calls on the socket are pickles, so its folder must be this user's alone."""
    folder = home() / "run"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if folder.stat().st_uid != os.getuid() or folder.stat().st_mode & 0o077:
        raise MienError(f"{folder}: must belong to you, and be closed to others (chmod 700)")
    return folder


@contextmanager
def claim() -> Iterator[None]:
    """Be this robot's one daemon. The lock goes with the process, however that ends."""
    with (private_folder() / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise MienError("mien is already running; for a second head, set MIEN_HOME to another folder") from None
        yield


class _Signal(Enum):
    """An iterator cannot be pickled, so it stays with the caller, who is asked for one item at a time."""

    ITERATOR, NEXT, END = range(3)


def _callers_items(connection: Connection) -> Iterator[object]:
    while True:
        connection.send((_Signal.NEXT, None))
        if (item := connection.recv()) is _Signal.END:
            return
        yield item


def _answer(robot: "Robot", connection: Connection) -> None:
    with connection, suppress(EOFError, OSError):
        while True:
            name, arguments, options = connection.recv()
            arguments = [_callers_items(connection) if given is _Signal.ITERATOR else given for given in arguments]
            try:
                connection.send((getattr(robot, name)(*arguments, **options), None))
            except Exception as error:
                connection.send((None, error))


@contextmanager
def serving(robot: "Robot") -> Iterator[None]:
    """Let other processes call `robot`. Hold `claim()` first."""
    path = private_folder() / "socket"
    path.unlink(missing_ok=True)

    def accept(listener: Listener) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=_answer, args=(robot, listener.accept()), daemon=True).start()

    with Listener(str(path), backlog=16) as listener:
        threading.Thread(target=accept, args=(listener,), daemon=True).start()
        yield


class Remote:
    """Has the methods of the daemon's `Robot`. Each thread gets a connection of its own, since calls may block."""

    def __init__(self) -> None:
        self._local = threading.local()

    def _call(self, name: str, *arguments: object, **options: object) -> Any:
        items = next((given for given in arguments if isinstance(given, Iterator)), iter(()))
        connection = vars(self._local).pop("connection", None)  # taken, since `items` may make calls of its own
        try:
            connection = connection or Client(str(private_folder() / "socket"))
            connection.send((name, [_Signal.ITERATOR if given is items else given for given in arguments], options))
            result, error = connection.recv()
            while result is _Signal.NEXT:
                connection.send(next(items, _Signal.END))
                result, error = connection.recv()
        except BaseException as fault:
            if connection:
                connection.close()  # an answer may still be on its way
            if isinstance(fault, EOFError | OSError):
                raise MienError("mien is not running") from None
            raise
        self._local.connection = connection
        if error:
            raise error
        return result

    def __getattr__(self, name: str) -> Any:
        return partial(self._call, name)


def running() -> "Robot | None":
    """Return the daemon's robot, if there is a daemon. Give it absolute paths: it has another working folder."""
    robot = cast("Robot", Remote())
    try:
        robot.state()
    except MienError:
        return None
    return robot


@contextmanager
def awake(settings: Settings, seed: int = 0, **options: Any) -> Iterator["Robot"]:
    """Yield a robot of this process, in the character that the settings name. `options` are `Robot`'s."""
    from mien.character import in_character, load_character
    from mien.robot import Robot

    load_character(settings)  # a bad file is refused before anything moves
    with Robot.from_settings(settings, seed, **options) as robot, in_character(robot, settings, seed):
        yield robot


@contextmanager
def reach(settings: Settings) -> Iterator["Robot"]:
    """Yield the daemon's robot or, with no daemon, one of our own that is parked afterwards."""
    if robot := running():
        yield robot
    else:
        with awake(settings) as robot:
            yield robot
