"""The wire format, for both ends. docs/protocol.md describes it. Nothing here allocates once it is set up."""

import sys
from array import array

from mien_firmware.native import micropython

TYPE_CHECKING = False
if TYPE_CHECKING or sys.implementation.name == "micropython":
    from mien_firmware import viper as loops
else:
    from mien_firmware import hosted as loops

VERSION = 1
BAUD = 460_800
CONSOLE_BAUD = 115_200
KNOCK = b"\r\x03"  # on the console while the board starts, it asks for the REPL
MAX_SERVOS = 32
# No hobby servo is meant to go past these, whatever a rig says.
MIN_PULSE_US = 500
MAX_PULSE_US = 2500
TICKS_MASK = 0x3FFFFFFF  # the board's clocks wrap here, and a larger number would allocate

# Kinds of message.
HELLO, LIMITS, ARM, POSE, PARK, CLEAR, CUE, BUTTONS, RESET = range(1, 10)
STATUS, EDGES = 128, 129

# Words of LIMITS, for each servo in the frame.
SLOT, CHANNEL, MIN_US, MAX_US, PARK_US, SPEED_US_PER_S, HOLD, LIMIT_WORDS = range(8)
# Words of ARM, and the bits of FITTED.
ARM_CHECK, FITTED, FULL_SCALE_MV, MIN_RAIL_MV, CLOCK_0_KHZ, CLOCK_1_KHZ, ARM_WORDS = range(7)
HAS_STOP_SWITCH, HAS_POWER_SWITCH, HAS_DIVIDER, HAS_PCA9685 = 1, 2, 4, 8
# Words of STATUS, and the bits of FLAGS. The pulses start at the last.
STATE, FAULT, FLAGS, CHECK, FRAMES_LOST, LOOP_US, RAIL_MV, PULSES = range(8)
STOP_IS_OPEN, IS_SIMULATED = 1, 2
# Words of EDGES. Each edge is its bits, then a time. A time is two words of 15 bits, low first.
FIRST_EDGE, CUE_LOW, CUE_HIGH, EDGE_LIST = range(4)
EDGE_WORDS = 3
EDGE_BUTTON, EDGE_DOWN, EDGE_LIT = 1, 2, 4

# States.
OFF, ARMING, LIVE, PARKING, STOPPED = range(5)
# Faults: why the board is not live.
NO_FAULT, LINK_TIMEOUT, STOP_SWITCH, BAD_LIMITS, LOW_RAIL, POWER_STUCK, NO_DRIVER, CRASH, WATCHDOG = range(9)

MAX_WORDS = PULSES + MAX_SERVOS
MAX_EDGES = (MAX_WORDS - EDGE_LIST) // EDGE_WORDS
_HEADER_BYTES = 3
_CRC_BYTES = 2
_MAX_BODY_BYTES = _HEADER_BYTES + 2 * MAX_WORDS + _CRC_BYTES


def checked(check: int, word: int) -> int:
    """Fold a word into the check by which both ends know that they mean the same limits."""
    return (check * 8191 + word + 1) % 65521


class Encoder:
    """Fill `words`, then call `frame`."""

    def __init__(self) -> None:
        self.words = array("H", [0] * MAX_WORDS)
        self.buffer = bytearray(_MAX_BODY_BYTES + 3)

    @micropython.native
    def frame(self, kind: int, sequence: int, count: int) -> int:
        """Put a frame with the first `count` words into `buffer`, and return its length."""
        out = self.buffer
        out[2] = VERSION
        out[3] = kind
        out[4] = sequence
        at = loops.put_words(self.words, count, out, 2 + _HEADER_BYTES)
        crc = loops.crc16(out, 2, at, loops.CRC_TABLE)
        out[at] = crc >> 8
        out[at + 1] = crc & 0xFF
        out[at + 2] = 0
        return loops.stuff(out, at + 2)


class Decoder:
    """Finds frames in a stream. Every frame starts and ends with a zero byte, so no damage outlasts one."""

    def __init__(self) -> None:
        self._raw = bytearray(256)
        self.words = array("H", [0] * MAX_WORDS)
        self.ready = False
        self.version = self.kind = self.sequence = self.count = 0

    @micropython.native
    def feed(self, data: "bytes | bytearray", at: int, stop: int) -> int:
        """Read until a good frame is `ready` or the data ends, and return where to go on from."""
        raw = self._raw
        self.ready = False
        while at < stop and not self.ready:
            at = loops.gather(data, at, stop, raw)
            if at < stop:
                at += 1
                self.ready = self._check(raw[0] - 1)
                raw[0] = 0
        return at

    @micropython.native
    def _check(self, body_bytes: int) -> bool:
        raw = self._raw
        word_bytes = body_bytes - _HEADER_BYTES - _CRC_BYTES
        if word_bytes < 0 or word_bytes & 1 or body_bytes > _MAX_BODY_BYTES:
            return False
        if not loops.unstuff(raw, body_bytes + 2) or loops.crc16(raw, 2, body_bytes + 2, loops.CRC_TABLE):
            return False
        self.version = raw[2]
        self.kind = raw[3]
        self.sequence = raw[4]
        self.count = word_bytes >> 1
        loops.take_words(raw, 2 + _HEADER_BYTES, self.words, self.count)
        return True
