"""The one exception that users are meant to see."""


class MienError(Exception):
    """Bad input or a missing part. The message is one line that names the cause."""
