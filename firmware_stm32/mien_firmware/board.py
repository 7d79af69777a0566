"""The pin map in use. `mien flash --pin-map FILE` puts another file in this one's place."""

from mien_firmware.nucleo_f446re import *  # noqa: F403
