"""The process that converses and watches beside the daemon, as its client."""

import logging
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from mien import daemon
from mien.errors import MienError
from mien.settings import Settings, home

if TYPE_CHECKING:
    from mien.companion.conversation.conversation import Conversation, Turn
    from mien.robot import Robot

Transcript = Literal["text", "json"] | None


@contextmanager
def accompanying(settings: Settings, transcript: Transcript) -> Iterator[subprocess.Popen[bytes]]:
    """Start the process, which ends with this one however that ends. The daemon must be serving."""
    env = os.environ | {"MIEN_HOME": str(home().resolve()), "HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
    # In the folder that holds the package, since `-m` imports from the working folder first.
    command, folder = [sys.executable, "-m", __name__], Path(__file__).parents[3]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, bufsize=0, start_new_session=True, cwd=folder, env=env
    ) as child:
        assert child.stdin
        child.stdin.write(pickle.dumps((settings, transcript, Path.cwd())))
        yield child


def _watch(robot: "Robot", camera: str, conversation: "Conversation | None") -> None:
    from mien.extras import needing

    try:
        with needing("vision"):
            from mien.companion.people.watcher import watch

            for company in watch(robot, camera, conversation.greet if conversation else None):
                if conversation:
                    conversation.company = company
    except MienError as error:
        logging.getLogger("mien").warning("Going on without the camera: %s", error)
    if conversation:
        conversation.company = type(conversation.company)(0)


def _accompany(settings: Settings, transcript: Transcript) -> None:
    import json
    from dataclasses import asdict

    def tell(turn: "Turn") -> None:
        if transcript == "json":
            print(json.dumps(asdict(turn)), flush=True)
        elif transcript:
            print(f"you:  {turn.heard}\n" * bool(turn.heard) + f"mien: [{turn.emotion}] {turn.said}", flush=True)

    if not (robot := daemon.running()):
        return
    conversation = None
    if settings.role == "conversing":
        from mien.companion.conversation.conversation import Conversation

        conversation = Conversation(robot, settings, tell)
    if settings.camera is not None:
        threading.Thread(target=_watch, args=(robot, settings.camera, conversation), daemon=True).start()
    if not conversation:
        threading.Event().wait()
    else:
        print("Listening.", file=sys.stderr, flush=True)
        conversation.run()


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    _settings, _transcript, _folder = pickle.load(sys.stdin.buffer)
    os.chdir(_folder)
    os.nice(5)  # the head comes first
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        _accompany(_settings, _transcript)
    except MienError as _error:
        print(f"mien: {_error}", file=sys.stderr, flush=True)
        os._exit(1)
    os._exit(0)  # without waiting for a server that is slow to answer
