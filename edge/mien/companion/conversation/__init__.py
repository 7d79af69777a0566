"""Listening and talking. Only `listener` runs in the daemon; all that is slow runs in `process`."""
