"""Where the studio listens, and the process that serves it."""

import ipaddress
import os
import secrets
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from mien import daemon
from mien.addresses import split_address
from mien.errors import MienError
from mien.files import replacing
from mien.settings import home

PORT = 8765


def _token() -> str:
    """It is kept, so that a bookmark outlives a restart."""
    path = daemon.private_folder() / "studio-token"
    if not path.exists():
        with replacing(path) as scratch:
            scratch.write_text(secrets.token_urlsafe(24))
    if len(token := path.read_text().strip()) < 16 or not token.isascii():
        raise MienError(f"{path}: a token needs 16 ASCII characters or more; delete the file to get a new one")
    return token


class Door(NamedTuple):
    listener: socket.socket
    name: str  # the host, as the user gave it
    tls: Path | None = None  # a certificate and its key

    @classmethod
    def open(cls, address: str, tls: Path | None = None) -> "Door":
        if tls:
            import ssl

            try:
                ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(tls, password="")
            except OSError as error:
                raise MienError(f"{tls}: not a PEM file with a certificate and its unencrypted key") from error
        host, port = split_address(address, PORT, lowest_port=0)
        try:
            family, _, _, _, place = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
            return cls(socket.create_server(place, family=family), host, tls and tls.resolve())
        except OSError as error:
            cause = (error.strerror or str(error)).partition(" (")[0]
            raise MienError(f"cannot listen on {address}: {cause}; choose another address with --listen") from error

    @property
    def token(self) -> str | None:
        """Loopback needs none."""
        return None if ipaddress.ip_address(self.listener.getsockname()[0]).is_loopback else _token()

    @property
    def url(self) -> str:
        address, port = self.listener.getsockname()[:2]
        host = socket.gethostname() if ipaddress.ip_address(address).is_unspecified else self.name
        place = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        return f"{'https' if self.tls else 'http'}://{place}/" + (f"?token={self.token}" if self.token else "")


@contextmanager
def serving(door: Door) -> Iterator[subprocess.Popen[bytes]]:
    """Serve the studio from another process, which ends with this one however that ends."""
    descriptor = door.listener.fileno()
    command = [sys.executable, "-m", "mien.studio", str(descriptor), door.name, str(door.tls or "")]
    # In the folder that holds the package, since `-m` imports from the working folder first.
    folder, env = Path(__file__).parents[2], os.environ | {"MIEN_HOME": str(home().resolve())}
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, pass_fds=[descriptor], start_new_session=True, cwd=folder, env=env
    ) as server:
        door.listener.close()
        yield server
