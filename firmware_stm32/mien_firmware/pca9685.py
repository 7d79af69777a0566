"""Servos on PCA9685 chips: channels 0 to 15 at address 0x40, and 16 to 31 at 0x41."""

from utime import sleep_ms

from mien_firmware.native import micropython, ptr16

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from machine import I2C

_ADDRESS = 0x40
_MODE1, _LED0, _ALL_LED, _PRESCALE = 0x00, 0x06, 0xFA, 0xFE
_SLEEP, _AUTO_INCREMENT = 0x10, 0x20
_ALL_OFF = b"\x00\x00\x00\x10"


class _Channel:
    def __init__(self, bus: "I2C", address: int, register: int, counts_per_65536_us: int) -> None:
        self._parts = bus.writeto_mem, address, register, counts_per_65536_us, bytearray(4)  # one look-up, not five

    @micropython.viper
    def set_pulse(self, pulse_us: int) -> object:
        write, address, register, counts_per_65536_us, buffer = self._parts
        counts = 0x1000  # fully off
        if pulse_us:
            counts = (pulse_us * int(counts_per_65536_us) + 0x8000) >> 16
        ptr16(buffer)[1] = counts
        # In one transfer: between two, the chip would send a pulse with half the old width and half the new.
        return write(address, register, buffer)


class PCA9685:
    def __init__(self, bus: "I2C", clocks_khz: "tuple[int, ...]") -> None:
        """Each chip has a clock of its own, a few percent from 25 MHz."""
        self._bus = bus
        self.outputs: list[Callable[[int], object]] = []
        for chip, clock_khz in enumerate(clocks_khz):
            divider = (clock_khz * 20 + 2048) // 4096  # 4096 counts in 20 ms
            scale = clock_khz * 8192 // (divider * 125)
            self.outputs += [_Channel(bus, _ADDRESS + chip, _LED0 + 4 * k, scale).set_pulse for k in range(16)]
            bus.writeto_mem(_ADDRESS + chip, _MODE1, bytes([_SLEEP | _AUTO_INCREMENT]))  # or it ignores the prescale
            bus.writeto_mem(_ADDRESS + chip, _ALL_LED, _ALL_OFF)
            bus.writeto_mem(_ADDRESS + chip, _PRESCALE, bytes([divider - 1]))
            bus.writeto_mem(_ADDRESS + chip, _MODE1, bytes([_AUTO_INCREMENT]))
        sleep_ms(1)  # the oscillator takes 500 µs to start

    def off(self) -> None:
        for chip in range(len(self.outputs) >> 4):
            try:
                self._bus.writeto_mem(_ADDRESS + chip, _ALL_LED, _ALL_OFF)
            except OSError:
                pass  # a dead bus may be why we are stopping, and the OE pin has ended the pulses already
