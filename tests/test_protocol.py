import binascii
import struct
from array import array

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien_firmware import hosted, viper
from mien_firmware import protocol as p

messages = st.tuples(st.integers(0, 255), st.integers(0, 255), st.lists(st.integers(0, 0xFFFF), max_size=p.MAX_WORDS))


@pytest.fixture(scope="module", autouse=True, params=[hosted, viper], ids=["hosted", "viper"])
def loops(request):
    """The host's fast loops and the board's must do the same."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(p, "loops", request.param)
        yield


def encode(kind, sequence, words):
    encoder = p.Encoder()
    encoder.words[: len(words)] = array("H", words)
    return bytes(encoder.buffer[: encoder.frame(kind, sequence, len(words))])


def decode(*chunks):
    decoder, found = p.Decoder(), []
    for chunk in chunks:
        at = 0
        while at < len(chunk):
            at = decoder.feed(chunk, at, len(chunk))
            if decoder.ready:
                found.append((decoder.kind, decoder.sequence, decoder.words[: decoder.count].tolist()))
    return found


@given(messages)
def test_the_bytes_are_those_that_the_docs_describe(message):
    kind, sequence, words = message
    body = struct.pack(f"<BBB{len(words)}H", p.VERSION, kind, sequence, *words)
    body += struct.pack(">H", binascii.crc_hqx(body, 0xFFFF))
    assert encode(*message) == b"\0" + b"".join(bytes([len(run) + 1]) + run for run in body.split(b"\0")) + b"\0"


@given(st.lists(messages, max_size=5), st.integers(1, 100))
def test_frames_survive_any_chunking(sent, size):
    stream = b"".join(encode(*message) for message in sent)
    assert decode(*(stream[k : k + size] for k in range(0, len(stream), size))) == sent


@given(st.binary(max_size=700), messages, st.integers(0, 4))
def test_the_first_good_frame_after_noise_or_a_cut_frame_is_taken(noise, message, kept):
    assert decode(noise, encode(*message)[:kept], encode(*message))[-1:] == [message]


def test_no_single_flipped_bit_gets_through():
    frame = encode(p.POSE, 7, [1500 + 11 * k for k in range(25)])
    for bit in range(8 * len(frame)):
        damaged = bytearray(frame)
        damaged[bit // 8] ^= 1 << bit % 8
        assert decode(damaged) == []
