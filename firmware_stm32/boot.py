"""A soft reset leaves pins as they were, so cut the servos' power before anything else."""

from pyb import Pin

from mien_firmware.nucleo_f446re import POWER_ENABLE

Pin(POWER_ENABLE, Pin.OUT_PP, value=0)
