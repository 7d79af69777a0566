"""The rules that hold whatever the host sends. Only this module moves a servo or switches its power on."""

from array import array

from mien_firmware import protocol as p
from mien_firmware.native import micropython, ptr16

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from mien_firmware.interfaces import Driver, Pins

LINK_TIMEOUT_MS = 250
RAIL_RISE_MS = 100  # from power on to the first pulse
RAIL_FALL_MS = 3000  # the rail's capacitors outlast a reset
LOW_RAIL_MS = 60  # a shorter dip is a servo starting
STAGGER_MS = 16  # between one servo's start and the next, so that their inrush does not add up
SETTLE_MS = 200  # the horn follows the pulse late
PARK_SPEED_US_PER_S = 1000
_STEP_MS = 20
_MAX_STEP_MS = 30  # a late frame earns no longer a jump than this
_MIN_SPEED_US_PER_S = 50  # one microsecond a step


def _table() -> "array[int]":
    return array("H", [0] * p.MAX_SERVOS)


class Safety:
    """Time comes in as elapsed milliseconds, so no clock can wrap here."""

    def __init__(self, pins: "Pins", pulses_us: "memoryview") -> None:
        """Each slot's pulse is kept in `pulses_us`."""
        self._pins, self.pulses_us = pins, pulses_us
        self._driver: Driver | None = None
        self._outputs: list[Callable[[int], object]] = []  # by slot
        self._channels, self._min_us, self._max_us, self._park_us, self._speeds = (_table() for _ in range(5))
        self._holds = _table()
        self._left_us = _table()  # by channel: where parking left it, if nothing has been cut since
        self._fitted = self._full_scale_mv = self._min_rail_mv = 0
        self._silent_ms = self._still_ms = self._low_ms = self._started = 0
        self.count = self.check = self.rail_mv = 0  # `check` sums up the limits of the `count` slots
        self._powered = self._switch_works = False
        self.state, self.fault = p.OFF, p.NO_FAULT
        pins.off()

    def stop(self, fault: int) -> None:
        """Cut everything at once, held servos too, and stay so until `clear`."""
        self._cut()
        if self.state != p.STOPPED:  # the first cause stands: no later one may hide an emergency stop
            self.state, self.fault = p.STOPPED, fault

    def _cut(self) -> None:
        self._pins.off()
        self._powered = False
        for k in range(p.MAX_SERVOS):
            self.pulses_us[k] = self._left_us[k] = 0

    def clear(self) -> None:
        """Leave the stopped state. A switch that is still open stops the next arming."""
        if self.state == p.STOPPED:
            self.state, self.fault = p.OFF, p.NO_FAULT

    def set_limits(self, words: "array[int]", at: int) -> None:
        """Take one servo's limits. Slots come in order from zero, and only while off."""
        if self.state != p.OFF:
            return
        slot, channel, park_us = words[at + p.SLOT], words[at + p.CHANNEL], words[at + p.PARK_US]
        if slot == 0:
            self.count = self.check = 0
        good = (
            slot == self.count
            and channel < p.MAX_SERVOS
            and p.MIN_PULSE_US <= words[at + p.MIN_US] <= park_us <= words[at + p.MAX_US] <= p.MAX_PULSE_US
            and words[at + p.SPEED_US_PER_S] >= _MIN_SPEED_US_PER_S
        )
        for other in range(self.count):  # which also refuses a 33rd servo
            good = good and self._channels[other] != channel
        if not good:
            self.count = self.check = 0
            return
        if self._channels[slot] != channel:
            self.pulses_us[slot] = 0
        self._channels[slot], self._park_us[slot] = channel, park_us
        self._min_us[slot], self._max_us[slot] = words[at + p.MIN_US], words[at + p.MAX_US]
        self._speeds[slot], self._holds[slot] = words[at + p.SPEED_US_PER_S], words[at + p.HOLD]
        for k in range(p.LIMIT_WORDS):
            self.check = p.checked(self.check, words[at + k])
        self.count += 1

    def arm(self, words: "array[int]") -> None:
        agreed = self.count and words[p.ARM_CHECK] == self.check
        if self.state == p.PARKING and agreed and self._started == self.count:
            self.state, self.fault = p.LIVE, p.NO_FAULT
            self._silent_ms = 0
        elif self.state == p.OFF and agreed:
            self._start(words)
        elif self.state == p.OFF:
            self.fault = p.BAD_LIMITS

    def _start(self, words: "array[int]") -> None:
        fitted, channels = words[p.FITTED], self._channels[: self.count]
        clocks_khz = (words[p.CLOCK_0_KHZ], words[p.CLOCK_1_KHZ])[: max(channels) // 16 + 1]
        driver = self._pins.driver(clocks_khz if fitted & p.HAS_PCA9685 else ())
        if driver is None:
            return self.stop(p.NO_DRIVER)
        if max(channels) >= len(driver.outputs):
            return self.stop(p.BAD_LIMITS)
        if self._powered and (driver is not self._driver or fitted != self._fitted):
            self._cut()
        self._driver, self._fitted = driver, fitted
        self._outputs = [driver.outputs[channel] for channel in channels]
        self._full_scale_mv, self._min_rail_mv = words[p.FULL_SCALE_MV], words[p.MIN_RAIL_MV]
        for channel in set(range(len(driver.outputs))) - set(channels):
            driver.outputs[channel](0)  # an earlier rig may have left it holding
        self.state, self.fault = p.ARMING, p.NO_FAULT
        self._silent_ms = self._still_ms = self._low_ms = self._started = 0

    @micropython.native
    def pose(self, words: "array[int]", count: int) -> None:
        if count != self.count or self.state == p.PARKING:
            return
        self._silent_ms = 0
        if self.state == p.LIVE:
            self._move(words, 0xFFFF)

    def park(self, fault: int) -> None:
        """Ease to the park pose, then switch off."""
        if self.state == p.LIVE or self.state == p.ARMING:
            self.state, self.fault = p.PARKING, fault
            self._silent_ms = 0

    @micropython.native
    def tick(self, elapsed_ms: int) -> None:
        self.rail_mv = self._pins.rail() * self._full_scale_mv >> 12 if self._fitted & p.HAS_DIVIDER else 0
        state = self.state
        if state == p.STOPPED or (state == p.OFF and not self._powered):
            return
        is_low = self._fitted & p.HAS_DIVIDER and self.rail_mv < self._min_rail_mv
        self._low_ms = self._low_ms + elapsed_ms if is_low and self._powered else 0
        if self._fitted & p.HAS_STOP_SWITCH and self._pins.stop_is_pressed():
            return self.stop(p.STOP_SWITCH)
        if self._low_ms >= (LOW_RAIL_MS if self._started else RAIL_RISE_MS):
            return self.stop(p.LOW_RAIL)
        if state == p.OFF:
            return  # holding, perhaps for weeks: these counts would outgrow a small integer
        self._silent_ms += elapsed_ms
        self._still_ms += elapsed_ms
        if state == p.PARKING:
            # While parking, the silence counts from the last movement.
            if self._still_ms >= _STEP_MS and self._move(self._park_us, PARK_SPEED_US_PER_S):
                self._silent_ms = 0
            elif self._silent_ms >= SETTLE_MS:
                self._rest()
        elif self._silent_ms >= LINK_TIMEOUT_MS:
            self.park(p.LINK_TIMEOUT)
        elif state == p.ARMING and not self._powered:
            self._power_up(bool(is_low))
        elif state == p.ARMING and not is_low and self._still_ms >= (STAGGER_MS if self._started else RAIL_RISE_MS):
            self._start_next()

    def _power_up(self, is_low: bool) -> None:
        """A stop relies on the power switch, so see it work once: the rail must be low while it is off."""
        both = p.HAS_POWER_SWITCH | p.HAS_DIVIDER
        self._switch_works = self._switch_works or is_low
        if self._switch_works or self._fitted & both != both:
            self._pins.power_on()
            self._powered, self._still_ms = True, 0
        elif self._still_ms >= RAIL_FALL_MS:
            self.stop(p.POWER_STUCK)

    def _start_next(self) -> None:
        slot = self._started
        if slot < self.count:
            # Servos report no position, so they wake in the park pose: the one they were left in, if it has changed.
            self._set(slot, self._left_us[self._channels[slot]] or self._park_us[slot])
            self._started += 1
            self._still_ms = 0
        elif self._still_ms >= _STEP_MS and not self._move(self._park_us, PARK_SPEED_US_PER_S):
            self.state = p.LIVE

    def _set(self, slot: int, pulse_us: int) -> None:
        self.pulses_us[slot] = pulse_us
        self._outputs[slot](pulse_us)

    def _rest(self) -> None:
        holding = False
        for slot in range(self.count):
            channel = self._channels[slot]
            self._left_us[channel] = self.pulses_us[slot] or self._left_us[channel]
            if self._holds[slot] and self.pulses_us[slot]:
                holding = True
            else:
                self._set(slot, 0)
        if not holding:
            self._pins.off()
            self._powered = False
        self.state = p.OFF

    @micropython.viper
    def _move(self, targets_us: ptr16, top_speed: int) -> bool:
        """Step each started servo toward its target, within its range and speed. Return whether any had to move."""
        elapsed_ms = int(self._still_ms)
        if elapsed_ms > int(_MAX_STEP_MS):
            elapsed_ms = int(_MAX_STEP_MS)
        self._still_ms = 0
        pulses_us = ptr16(self.pulses_us)
        min_us = ptr16(self._min_us)
        max_us = ptr16(self._max_us)
        speeds = ptr16(self._speeds)
        outputs = self._outputs
        moved = False
        for slot in range(int(self._started)):
            wanted_us = targets_us[slot]
            at_us = pulses_us[slot]
            if wanted_us != at_us:
                if wanted_us > max_us[slot]:
                    wanted_us = max_us[slot]
                elif wanted_us < min_us[slot]:
                    wanted_us = min_us[slot]
                speed = speeds[slot]
                if speed > top_speed:
                    speed = top_speed
                reach_us = speed * elapsed_ms // 1000
                if wanted_us > at_us + reach_us:
                    wanted_us = at_us + reach_us
                elif wanted_us < at_us - reach_us:
                    wanted_us = at_us - reach_us
                pulses_us[slot] = wanted_us
                outputs[slot](wanted_us)
                moved = True
        return moved
