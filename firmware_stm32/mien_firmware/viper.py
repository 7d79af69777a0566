"""The codec's loops over bytes, which MicroPython compiles to machine code."""

from array import array

from mien_firmware.native import micropython, ptr8, ptr16


def _crc_table() -> "array[int]":
    table = array("H", range(256))
    for byte in range(256):
        crc = byte << 8
        for _ in range(8):
            crc = (crc << 1 ^ 0x1021 if crc & 0x8000 else crc << 1) & 0xFFFF
        table[byte] = crc
    return table


CRC_TABLE = _crc_table()


@micropython.viper
def crc16(data: ptr8, start: int, stop: int, table: ptr16) -> int:
    """CRC-16/CCITT-FALSE. Over a body that ends with its own CRC, high byte first, it is zero."""
    crc = 0xFFFF
    for k in range(start, stop):
        crc = (crc << 8 & 0xFFFF) ^ table[crc >> 8 ^ data[k]]
    return crc


@micropython.viper
def put_words(words: ptr16, count: int, out: ptr8, at: int) -> int:
    for k in range(count):
        word = words[k]
        out[at] = word & 0xFF
        out[at + 1] = word >> 8
        at += 2
    return at


@micropython.viper
def take_words(data: ptr8, at: int, words: ptr16, count: int) -> int:
    for k in range(count):
        words[k] = data[at] | data[at + 1] << 8
        at += 2
    return at


@micropython.viper
def stuff(out: ptr8, stop: int) -> int:
    """COBS in place: `out[1]` and each zero up to `stop` become the distance to the next zero."""
    last = 1
    for k in range(2, stop + 1):
        if out[k] == 0:
            out[last] = k - last
            last = k
    return stop + 1


@micropython.viper
def unstuff(raw: ptr8, stop: int) -> bool:
    k = 1
    while k < stop:
        step = raw[k]
        raw[k] = 0
        k += step
    return k == stop


@micropython.viper
def gather(data: ptr8, at: int, stop: int, raw: ptr8) -> int:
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
