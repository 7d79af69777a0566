"""What `viper` does, for CPython, which is slow at loops over bytes and has them built in. Not copied to a board."""

from array import array
from binascii import crc_hqx

from mien_firmware.viper import unstuff as unstuff

CRC_TABLE = None


def crc16(data: bytearray, start: int, stop: int, _table: None) -> int:
    return crc_hqx(data[start:stop], 0xFFFF)


def put_words(words: "array[int]", count: int, out: bytearray, at: int) -> int:
    out[at : at + 2 * count] = words[:count].tobytes()
    return at + 2 * count


def take_words(data: bytearray, at: int, words: "array[int]", count: int) -> None:
    words[:count] = array("H", data[at : at + 2 * count])


def stuff(out: bytearray, stop: int) -> int:
    last = 1
    while last < stop:
        zero = out.index(0, last + 1)
        out[last] = zero - last
        last = zero
    return stop + 1


def gather(data: bytes, at: int, stop: int, raw: bytearray) -> int:
    end = data.find(0, at, stop)
    if end < 0:
        end = stop
    count = raw[0]
    taken = min(end - at, 255 - count)
    raw[count + 1 : count + 1 + taken] = data[at : at + taken]
    raw[0] = count + taken
    return end
