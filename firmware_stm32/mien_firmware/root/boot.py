"""A soft reset leaves pins as they were, so cut the servos' power before anything else."""

from pyb import Pin

from mien_firmware.board import PCA9685_DISABLE, POWER_ENABLE

Pin(POWER_ENABLE, Pin.OUT_PP, value=0)
Pin(PCA9685_DISABLE, Pin.OUT_PP, value=1)
