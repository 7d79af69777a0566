"""Network addresses as users type them."""

from urllib.parse import urlsplit

from mien.errors import MienError


def split_address(address: str, usual_port: int, lowest_port: int = 1) -> tuple[str, int]:
    """Return the parts of HOST or HOST:PORT. An IPv6 address stands in square brackets."""
    try:
        parts = urlsplit("//" + address)
        port = usual_port if parts.port is None else parts.port
        # A bare number is a port that lacks its host, though the resolver would take it for an address.
        if parts.netloc == address and parts.hostname and not parts.hostname.isdecimal() and port >= lowest_port:
            return parts.hostname.encode("idna").decode(), port
    except ValueError:
        pass
    raise MienError(f"{address!r} is not HOST or HOST:PORT, such as 127.0.0.1:{usual_port}")
