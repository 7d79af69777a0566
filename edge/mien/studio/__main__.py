"""The process that `door.serving` starts."""

import os
import signal
import socket
import sys
import threading
from pathlib import Path

from mien.studio.door import Door


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    os.nice(5)  # on a busy computer the head comes first
    threading.Thread(target=_end_with_parent, daemon=True).start()
    from mien.studio.server import serve

    descriptor, name, tls = sys.argv[1:]
    serve(Door(socket.socket(fileno=int(descriptor)), name, Path(tls) if tls else None))
