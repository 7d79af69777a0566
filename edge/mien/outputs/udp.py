"""Sending each frame to another program."""

import logging
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from mien.addresses import split_address
from mien.errors import MienError


@contextmanager
def sender(
    address: str, usual_port: int, packets: Callable[[float, np.ndarray], list[bytes]]
) -> Iterator[Callable[[float, np.ndarray], None]]:
    """Yield a function that sends the pose of one moment. A receiver that is away never holds the head up."""
    try:
        found = socket.getaddrinfo(*split_address(address, usual_port), type=socket.SOCK_DGRAM)
    except OSError as error:
        raise MienError(f"{address}: {error.strerror}") from error
    family, kind, _, _, place = min(found, key=lambda way: way[0] != socket.AF_INET)  # receivers listen on IPv4
    has_warned = False

    def send(time_s: float, pose: np.ndarray) -> None:
        nonlocal has_warned
        try:
            for packet in packets(time_s, pose):
                out.sendto(packet, place)
        except OSError as error:
            if not has_warned:
                logging.getLogger("mien").warning("Frames for %s are being lost: %s", address, error.strerror)
            has_warned = True

    with socket.socket(family, kind) as out:
        out.setblocking(False)
        yield send
