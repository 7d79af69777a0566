"""Servos on PCA9685 chips: channels 0 to 15 at address 0x40, and 16 to 31 at 0x41."""

from utime import sleep_ms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from machine import I2C

_ADDRESS = 0x40
_MODE1, _LED0, _ALL_LED, _PRESCALE = 0x00, 0x06, 0xFA, 0xFE
_SLEEP, _AUTO_INCREMENT = 0x10, 0x20
_FULL_OFF = 0x1000
_ALL_OFF = b"\x00\x00\x00\x10"


class PCA9685:
    def __init__(self, bus: "I2C", clocks_khz: "tuple[int, ...]") -> None:
        """Each chip has a clock of its own, a few percent from 25 MHz."""
        self._bus, self._buffer = bus, bytearray(4)
        self.n_channels = 16 * len(clocks_khz)
        self._counts_per_65536_us = []
        for chip, clock_khz in enumerate(clocks_khz):
            divider = (clock_khz * 20 + 2048) // 4096  # 4096 counts in 20 ms
            self._counts_per_65536_us.append(clock_khz * 8192 // (divider * 125))
            bus.writeto_mem(_ADDRESS + chip, _MODE1, bytes([_SLEEP | _AUTO_INCREMENT]))  # or it ignores the prescale
            bus.writeto_mem(_ADDRESS + chip, _ALL_LED, _ALL_OFF)
            bus.writeto_mem(_ADDRESS + chip, _PRESCALE, bytes([divider - 1]))
            bus.writeto_mem(_ADDRESS + chip, _MODE1, bytes([_AUTO_INCREMENT]))
        sleep_ms(1)  # the oscillator takes 500 µs to start

    def set_pulse(self, channel: int, pulse_us: int) -> None:
        counts = (pulse_us * self._counts_per_65536_us[channel >> 4] + 0x8000) >> 16 if pulse_us else _FULL_OFF
        self._buffer[2], self._buffer[3] = counts & 0xFF, counts >> 8
        # In one transfer: between two, the chip would send a pulse with half the old width and half the new.
        self._bus.writeto_mem(_ADDRESS + (channel >> 4), _LED0 + 4 * (channel & 15), self._buffer)

    def off(self) -> None:
        for chip in range(self.n_channels >> 4):
            try:
                self._bus.writeto_mem(_ADDRESS + chip, _ALL_LED, _ALL_OFF)
            except OSError:
                pass  # a dead bus may be why we are stopping, and the OE pin has ended the pulses already
