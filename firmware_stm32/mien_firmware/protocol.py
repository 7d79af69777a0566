"""The wire format, for both ends. docs/protocol.md describes it. Nothing here allocates once it is set up."""

from array import array

from mien_firmware.native import micropython, ptr8, ptr16

VERSION = 1
BAUD = 460_800
MAX_SERVOS = 32
# No hobby servo is meant to go past these, whatever a rig says.
MIN_PULSE_US = 500
MAX_PULSE_US = 2500

# Kinds of message.
HELLO = 1
LIMITS = 2
ARM = 3
POSE = 4
PARK = 5
STATUS = 128

# Words of LIMITS.
SLOT, CHANNEL, MIN_US, MAX_US, PARK_US, SPEED_US_PER_S = range(6)
# Words of ARM, and the bits of its second.
COUNT, FITTED = range(2)
HAS_STOP_SWITCH = 1
# Words of STATUS. The pulses start at the last.
STATE, FAULT, PULSES = range(3)

# States.
OFF, ARMING, LIVE, PARKING, STOPPED = range(5)
# Faults: why the board is not live.
NO_FAULT, LINK_TIMEOUT, STOP_SWITCH, BAD_LIMITS = range(4)

_MAX_WORDS = PULSES + MAX_SERVOS
_HEADER_BYTES = 3
_CRC_BYTES = 2
_MAX_BODY_BYTES = _HEADER_BYTES + 2 * _MAX_WORDS + _CRC_BYTES


def _crc_table() -> "array[int]":
    table = array("H", range(256))
    for byte in range(256):
        crc = byte << 8
        for _ in range(8):
            crc = (crc << 1 ^ 0x1021 if crc & 0x8000 else crc << 1) & 0xFFFF
        table[byte] = crc
    return table


_CRC_TABLE = _crc_table()


@micropython.viper
def _crc16(data: ptr8, start: int, stop: int, table: ptr16) -> int:
    """CRC-16/CCITT-FALSE. Over a body that ends with its own CRC, high byte first, it is zero."""
    crc = 0xFFFF
    for k in range(start, stop):
        crc = (crc << 8 & 0xFFFF) ^ table[crc >> 8 ^ data[k]]
    return crc


@micropython.viper
def _put_words(words: ptr16, count: int, out: ptr8, at: int) -> int:
    for k in range(count):
        word = words[k]
        out[at] = word & 0xFF
        out[at + 1] = word >> 8
        at += 2
    return at


@micropython.viper
def _take_words(data: ptr8, at: int, words: ptr16, count: int) -> int:
    for k in range(count):
        words[k] = data[at] | data[at + 1] << 8
        at += 2
    return at


@micropython.viper
def _stuff(out: ptr8, stop: int) -> int:
    """COBS in place: `out[1]` and each zero up to `stop` become the distance to the next zero."""
    last = 1
    for k in range(2, stop + 1):
        if out[k] == 0:
            out[last] = k - last
            last = k
    return stop + 1


@micropython.viper
def _unstuff(raw: ptr8, stop: int) -> bool:
    k = 1
    while k < stop:
        step = raw[k]
        raw[k] = 0
        k += step
    return k == stop


@micropython.viper
def _gather(data: ptr8, at: int, stop: int, raw: ptr8) -> int:
    """Append to `raw` up to the next zero, and return its place or `stop`. `raw[0]` counts, and sticks at 255."""
    count = raw[0]
    while at < stop:
        byte = data[at]
        if byte == 0:
            break
        if count < 255:
            count += 1
            raw[count] = byte
        at += 1
    raw[0] = count
    return at


class Encoder:
    """Fill `words`, then call `frame`."""

    def __init__(self) -> None:
        self.words = array("H", [0] * _MAX_WORDS)
        self.buffer = bytearray(_MAX_BODY_BYTES + 3)

    def frame(self, kind: int, sequence: int, count: int) -> int:
        """Put a frame with the first `count` words into `buffer`, and return its length."""
        out = self.buffer
        out[2] = VERSION
        out[3] = kind
        out[4] = sequence
        at = _put_words(self.words, count, out, 2 + _HEADER_BYTES)
        crc = _crc16(out, 2, at, _CRC_TABLE)
        out[at] = crc >> 8
        out[at + 1] = crc & 0xFF
        out[at + 2] = 0
        return _stuff(out, at + 2)


class Decoder:
    """Finds frames in a stream. Every frame starts and ends with a zero byte, so no damage outlasts one."""

    def __init__(self) -> None:
        self._raw = bytearray(256)
        self.words = array("H", [0] * _MAX_WORDS)
        self.ready = False
        self.version = self.kind = self.sequence = self.count = 0

    def feed(self, data: "bytes | bytearray", at: int, stop: int) -> int:
        """Read until a good frame is `ready` or the data ends, and return where to go on from."""
        raw = self._raw
        self.ready = False
        while at < stop and not self.ready:
            at = _gather(data, at, stop, raw)
            if at < stop:
                at += 1
                self.ready = self._check(raw[0] - 1)
                raw[0] = 0
        return at

    def _check(self, body_bytes: int) -> bool:
        raw = self._raw
        word_bytes = body_bytes - _HEADER_BYTES - _CRC_BYTES
        if word_bytes < 0 or word_bytes & 1 or body_bytes > _MAX_BODY_BYTES:
            return False
        if not _unstuff(raw, body_bytes + 2) or _crc16(raw, 2, body_bytes + 2, _CRC_TABLE):
            return False
        self.version = raw[2]
        self.kind = raw[3]
        self.sequence = raw[4]
        self.count = word_bytes >> 1
        _take_words(raw, 2 + _HEADER_BYTES, self.words, self.count)
        return True
