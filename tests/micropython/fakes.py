"""Put a board's `machine` and `utime` in place of the unix port's."""

import os
import sys
import time

import pyb

_MASK = (1 << 30) - 1


class board_time:
    """An STM32's clocks, which wrap at 2**30. These do so two seconds after the start."""

    _start_us = time.ticks_us() + 2_000_000
    sleep_ms = time.sleep_ms
    ticks_diff = staticmethod(lambda now, then: ((now - then + (1 << 29)) & _MASK) - (1 << 29))
    ticks_us = staticmethod(lambda: (time.ticks_us() - board_time._start_us) & _MASK)
    ticks_ms = staticmethod(lambda: (time.ticks_us() - board_time._start_us) // 1000 & _MASK)


class WDT:
    def __init__(self, timeout):
        pyb.record("watchdog", timeout)

    def feed(self):
        pass


class I2C:
    """Two PCA9685 chips, as their data sheet has them, whose clocks run at `pca9685_khz`."""

    def __init__(self, number, freq):
        self._registers = {address: {0x00: 0x11, 0xFE: 30} for address in (0x40, 0x41)}

    def writeto_mem(self, address, register, data):
        with pyb.unlocked:
            if pyb.levels.get("i2c_broken"):
                raise OSError(19)
            chip = self._registers[address]
            if len(data) == 1:
                if register != 0xFE or chip[0] & 0x10:  # the prescale is taken only in sleep
                    chip[register] = data[0]
                return
            assert len(data) == 4 and chip[0] & 0x20, "a channel takes four bytes, with auto-increment on"
            counts = 0 if data[3] & 0x10 or chip[0] & 0x10 else data[2] | data[3] << 8
            count_us = (chip[0xFE] + 1) * 1000 / pyb.levels.get("pca9685_khz", 25_000)
            assert not counts or 19_000 < 4096 * count_us < 21_000, "servos need 50 Hz"
            for channel in range(16) if register == 0xFA else [(register - 6) // 4]:
                pyb.record(f"pca{16 * (address - 0x40) + channel}", round(counts * count_us))


class machine:
    WDT, I2C = WDT, I2C
    WDT_RESET = "watchdog"
    reset_cause = staticmethod(lambda: os.getenv("RESET_CAUSE"))
    disable_irq = staticmethod(lambda: 0)
    enable_irq = staticmethod(lambda state: None)

    @staticmethod
    def idle():
        time.sleep_ms(1)
        pyb.take_input()


sys.modules["machine"], sys.modules["utime"] = machine, board_time
