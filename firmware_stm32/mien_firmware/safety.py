"""The rules that hold whatever the host sends. Only this module moves a servo or switches its power."""

from array import array

from mien_firmware import protocol as p

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mien_firmware.interfaces import Pins

LINK_TIMEOUT_MS = 250
STAGGER_MS = 16  # between one servo's start and the next, so that their inrush does not add up
SETTLE_MS = 200  # the horn follows the pulse late
PARK_SPEED_US_PER_S = 1000
_STEP_MS = 20
_MAX_STEP_MS = 30  # a late frame earns no longer a jump than this
_MIN_SPEED_US_PER_S = 50  # one microsecond a step


class Safety:
    """Time comes in as elapsed milliseconds, so no clock can wrap here."""

    def __init__(self, pins: "Pins") -> None:
        self._pins = pins
        self._set_pulse = pins.set_pulse  # binding a method allocates, so do it once
        size = p.MAX_SERVOS
        self._channels, self._min_us, self._max_us, self._park_us, self._speeds, self._targets_us, self.pulses_us = (
            array("H", [0] * size) for _ in range(7)
        )
        self._limited = 0  # how many slots have their limits
        self._has_stop_switch = True
        self._silent_ms = self._still_ms = self._started = self.count = 0
        self.state, self.fault = p.OFF, p.NO_FAULT
        self._switch_off(p.OFF)

    def _switch_off(self, state: int) -> None:
        self._pins.off()
        for slot in range(p.MAX_SERVOS):
            self.pulses_us[slot] = 0
        self.state = state

    def set_limits(self, words: "array[int]") -> None:
        """Take one servo's limits. Slots come in order from zero, and only while the servos are off."""
        if self.state != p.OFF:
            return
        slot, channel = words[p.SLOT], words[p.CHANNEL]
        good = (
            (slot == 0 or slot == self._limited < p.MAX_SERVOS)
            and channel < self._pins.n_channels
            and p.MIN_PULSE_US <= words[p.MIN_US] <= words[p.PARK_US] <= words[p.MAX_US] <= p.MAX_PULSE_US
            and words[p.SPEED_US_PER_S] >= _MIN_SPEED_US_PER_S
        )
        for other in range(min(slot, self._limited)):
            good = good and self._channels[other] != channel
        self.count = 0
        self._limited = slot + 1 if good else 0
        if good:
            self._channels[slot] = channel
            self._min_us[slot] = words[p.MIN_US]
            self._max_us[slot] = words[p.MAX_US]
            self._park_us[slot] = words[p.PARK_US]
            self._speeds[slot] = words[p.SPEED_US_PER_S]

    def arm(self, count: int, fitted: int) -> None:
        if self.state == p.PARKING and self._started == count == self.count:
            self._go(p.LIVE)
        elif self.state == p.OFF:
            self._has_stop_switch = bool(fitted & p.HAS_STOP_SWITCH)
            if not 0 < count == self._limited:
                self.fault = p.BAD_LIMITS
            elif self._stop_is_pressed():
                self.fault = p.STOP_SWITCH
            else:
                self.count = count
                self._started = 0
                self._pins.power_on()
                self._go(p.ARMING)

    def _go(self, state: int) -> None:
        for slot in range(self.count):
            self._targets_us[slot] = self.pulses_us[slot] or self._park_us[slot]
        self.state, self.fault = state, p.NO_FAULT
        self._silent_ms = self._still_ms = 0

    def pose(self, words: "array[int]", count: int) -> None:
        if count != self.count:
            return
        self._silent_ms = 0
        if self.state == p.LIVE:
            targets_us, min_us, max_us = self._targets_us, self._min_us, self._max_us
            for slot in range(count):
                wanted_us = words[slot]
                if wanted_us > max_us[slot]:
                    wanted_us = max_us[slot]
                elif wanted_us < min_us[slot]:
                    wanted_us = min_us[slot]
                targets_us[slot] = wanted_us
            self._move(self._targets_us, 0xFFFF)

    def park(self, fault: int) -> None:
        """Ease to the park pose, then switch off. It also clears a stop whose switch has been released."""
        if self.state == p.LIVE or self.state == p.ARMING:
            self.state, self.fault = p.PARKING, fault
            self._silent_ms = 0
        elif self.state == p.STOPPED and not self._stop_is_pressed():
            self.state = p.OFF

    def _stop_is_pressed(self) -> bool:
        return self._has_stop_switch and self._pins.stop_is_pressed()

    def tick(self, elapsed_ms: int) -> None:
        if self.state == p.OFF or self.state == p.STOPPED:
            return
        self._silent_ms += elapsed_ms
        self._still_ms += elapsed_ms
        if self._stop_is_pressed():
            self.fault = p.STOP_SWITCH
            self._switch_off(p.STOPPED)
        elif self.state == p.PARKING:
            # While parking, the silence counts from the last movement.
            if self._still_ms >= _STEP_MS and self._move(self._park_us, PARK_SPEED_US_PER_S):
                self._silent_ms = 0
            elif self._silent_ms >= SETTLE_MS:
                self._switch_off(p.OFF)
        elif self._silent_ms >= LINK_TIMEOUT_MS:
            self.park(p.LINK_TIMEOUT)
        elif self.state == p.ARMING and self._still_ms >= STAGGER_MS:
            # Servos report no position, so they wake where they were left.
            slot = self._started
            self.pulses_us[slot] = self._park_us[slot]
            self._pins.set_pulse(self._channels[slot], self._park_us[slot])
            self._started += 1
            self._still_ms = 0
            if self._started == self.count:
                self.state = p.LIVE

    def _move(self, targets_us: "array[int]", top_speed: int) -> bool:
        """Step each started servo toward its target, as far as its speed allows. Return whether any moved."""
        elapsed_ms = min(self._still_ms, _MAX_STEP_MS)
        self._still_ms = 0
        pulses_us, speeds, channels, set_pulse = self.pulses_us, self._speeds, self._channels, self._set_pulse
        moved = False
        for slot in range(self._started):
            change_us = targets_us[slot] - pulses_us[slot]
            if change_us:
                speed = speeds[slot]
                reach_us = (speed if speed < top_speed else top_speed) * elapsed_ms // 1000
                if change_us > reach_us:
                    change_us = reach_us
                elif change_us < -reach_us:
                    change_us = -reach_us
                pulses_us[slot] += change_us
                set_pulse(channels[slot], pulses_us[slot])
                moved = True
        return moved
