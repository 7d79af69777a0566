"""The one exception that users are meant to see."""


class MienError(Exception):
    """Bad input or a missing part. The message is one line that names the cause."""


def one_line(error: MienError | OSError) -> str:
    """Return what a command prints for it."""
    if isinstance(error, MienError):
        return f"mien: {error}"
    return f"mien: {error.filename}: {error.strerror}" if error.filename else f"mien: {error.strerror or error}"
