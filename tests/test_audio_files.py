"""Sound files as people bring them: each moves the mouth as the clean file does, or its fault is named."""

import os
import shutil
from contextlib import suppress

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import resample_poly

from mien.audio.file import AudioFile
from mien.errors import MienError
from mien.face.animator import Animator
from mien.face.channels import opening
from mien.face.model import Model
from support import mien, read_table

SECONDS = 4


@pytest.fixture(scope="module")
def voice(speech):
    return speech[: SECONDS * 16_000]


@pytest.fixture(scope="module")
def assert_same_motion(voice):
    model = Model()

    def mouth(blocks):
        return opening(np.concatenate(list(Animator(model).animate(blocks))))

    def check(path, least_r=0.99, late_frames=0):
        clean, found = mouth([voice]), mouth(AudioFile(path).blocks())[late_frames:]
        assert 0 <= len(found) - len(clean) <= 3
        assert np.corrcoef(clean, found[: len(clean)])[0, 1] > least_r
        assert found[: len(clean)].mean() == pytest.approx(clean.mean(), rel=0.1)

    return check


def encode(path, voice, kind, codec, picture=False, start_s=0, options=None, sound_options=None):
    with open(path, "wb") as file, av.open(file, "w", kind, options=options) as movie:
        sound = movie.add_stream(codec, 48_000, layout="mono", options=sound_options) if codec else None
        if picture:
            video = movie.add_stream("libx264", 5, width=32, height=32)
            for _ in range(5 * (SECONDS + start_s)):
                movie.mux(video.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))))
            movie.mux(video.encode())
        if sound:
            frame = av.AudioFrame.from_ndarray(resample_poly(voice, 3, 1)[None], "flt", "mono")
            frame.sample_rate, frame.pts = 48_000, 48_000 * start_s
            movie.mux(sound.encode(frame) + sound.encode())
    return path


@pytest.mark.parametrize(
    ("name", "subtype", "rate_hz", "least_r"),
    [
        ("a.wav", "PCM_U8", 16_000, 0.95),
        ("a.wav", "PCM_16", 8_000, 0.9),
        ("a.wav", "PCM_24", 44_100, 0.99),
        ("a.wav", "PCM_32", 192_000, 0.99),
        ("a.wav", "FLOAT", 22_050, 0.99),
        ("a.wav", "DOUBLE", 96_000, 0.99),
        ("你 好.flac", None, 48_000, 0.99),
        ("a.ogg", None, 44_100, 0.98),
        ("a.mp3", None, 44_100, 0.98),
    ],
)
def test_depths_rates_and_codecs(assert_same_motion, voice, tmp_path, name, subtype, rate_hz, least_r):
    soundfile.write(tmp_path / name, resample_poly(voice, rate_hz, 16_000), rate_hz, subtype)
    assert_same_motion(tmp_path / name, least_r)


@pytest.mark.parametrize("gains", [(0, 1), (1, -1), (1, 1, 1), (0, 0, 0, 0, 0, 1, 0, 0)])
def test_the_voice_keeps_its_level_on_whichever_channels_it_is(voice, tmp_path, gains):
    hiss = np.random.default_rng(0).normal(0, 1e-3, (len(voice), len(gains))) * np.equal(gains, 0)
    soundfile.write(tmp_path / "a.wav", np.outer(voice, gains) + hiss, 16_000)
    np.testing.assert_allclose(np.concatenate(list(AudioFile(tmp_path / "a.wav").blocks())), voice, atol=1e-3)


def test_a_second_speaker_on_the_other_channel_is_heard(voice, tmp_path):
    soundfile.write(tmp_path / "a.wav", np.c_[np.r_[voice, 0 * voice], np.r_[0 * voice, voice / 3]], 16_000)
    second = np.concatenate(list(AudioFile(tmp_path / "a.wav").blocks()))[len(voice) :]
    np.testing.assert_allclose(second, voice / 6, atol=1e-3)


@pytest.mark.parametrize(
    ("kind", "codec", "picture", "start_s"),
    [("ipod", "aac", False, 0), ("mp4", "aac", True, 0), ("matroska", "libopus", True, 0), ("mp4", "aac", True, 1)],
)
def test_m4a_and_the_sound_of_a_video_on_its_time_line(
    assert_same_motion, voice, tmp_path, kind, codec, picture, start_s
):
    assert_same_motion(encode(tmp_path / "a", voice, kind, codec, picture, start_s), 0.97, 50 * start_s)


@pytest.mark.parametrize("name", ["a.mp3", "a.raw", "a.m3u8", "a", os.fsdecode(b"caf\xe9.wav")])
def test_the_extension_does_not_count(assert_same_motion, voice, tmp_path, name):
    soundfile.write(tmp_path / "clean.wav", voice, 16_000)
    assert_same_motion((tmp_path / "clean.wav").rename(tmp_path / name))
    assert_same_motion(encode(tmp_path / name, voice, "ipod", "aac"), 0.97)


@pytest.mark.parametrize(("kind", "codec"), [("mpeg", "mp2"), ("mpegts", "aac"), ("flv", "aac"), ("avi", "mp3")])
def test_older_kinds_of_video_are_heard_whole(voice, tmp_path, kind, codec):
    heard = np.concatenate(list(AudioFile(encode(tmp_path / "a", voice, kind, codec, picture=True)).blocks()))
    assert heard.dot(heard) == pytest.approx(voice.dot(voice), rel=0.15)
    assert len(heard) == pytest.approx(len(voice), rel=0.15)


def test_a_tag_need_not_be_utf_8(assert_same_motion, voice, tmp_path):
    path = encode(tmp_path / "a.m4a", voice, "ipod", "aac")
    before, _, after = path.read_bytes().rpartition(b"Lavf")  # the encoder's name
    path.write_bytes(before + "café".encode("latin-1") + after)
    assert_same_motion(path, 0.97)


@pytest.mark.parametrize("length", [0, 0x7FFFF000, 0xFFFFFFFF])
def test_a_streamed_wav_has_no_length(assert_same_motion, voice, tmp_path, length):
    soundfile.write(tmp_path / "a.wav", voice, 16_000)
    data = bytearray((tmp_path / "a.wav").read_bytes())
    data[4:8] = data[40:44] = length.to_bytes(4, "little")
    (tmp_path / "a.wav").write_bytes(data)
    assert_same_motion(tmp_path / "a.wav")


@pytest.mark.parametrize("loud_first", [True, False])
def test_an_mp3_of_varying_rate_with_no_length_is_read_to_its_end(voice, tmp_path, loud_first):
    halves = [np.random.default_rng(0).normal(0, 0.2, len(voice)).astype(np.float32), 0 * voice]
    sound = np.concatenate(halves if loud_first else halves[::-1])
    path = encode(tmp_path / "a.mp3", sound, "mp3", "libmp3lame", False, 0, {"write_xing": "0"}, {"abr": "1"})
    assert sum(map(len, AudioFile(path).blocks())) == pytest.approx(len(sound), abs=1000)


@pytest.mark.parametrize("share", [0.3, 0.8])
@pytest.mark.parametrize("kind", ["wav", "flac", "ogg", "mp3", "aiff", "ipod", "matroska"])
def test_a_cut_off_file_is_refused_and_a_whole_one_is_not(tmp_path, speech, kind, share):
    path = tmp_path / f"clip.{kind}"
    encode(path, speech, kind, "aac") if kind in ("ipod", "matroska") else soundfile.write(path, speech, 16_000)
    assert AudioFile(path).seconds == pytest.approx(len(speech) / 16_000, abs=0.1)
    os.truncate(path, int(share * path.stat().st_size))
    with pytest.raises(MienError, match="cut off"):
        AudioFile(path)


def test_what_cannot_be_read_is_named(voice, short_wav, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    shutil.copy(short_wav, tmp_path / "other.wav")
    (tmp_path / "list").write_text("ffconcat version 1.0\nfile other.wav\n")
    encode(tmp_path / "mute", voice, "mp4", None, picture=True)
    odd = encode(tmp_path / "odd", voice, "matroska", "aac")
    odd.write_bytes(odd.read_bytes().replace(b"A_AAC", b"A_XYZ"))
    soundfile.write(tmp_path / "wide", np.zeros((9, 65)), 16_000, format="WAV")
    soundfile.write(tmp_path / "long", np.zeros(9), 4_000, "PCM_S8", format="AU")
    with open(tmp_path / "long", "r+b") as file:  # a sparse file, whose header has no length
        file.seek(8)
        file.write(b"\xff" * 4)
        file.truncate(25 * 3600 * 4_000)
    causes = {"pipe": "a pipe", "list": "not an audio", "mute": "no sound track", "wide": "64 ch", "long": "24 hours"}
    for name, cause in (causes | {"odd": "codec"}).items():
        with pytest.raises(MienError, match=f"^[^:]*{name}: [^:]*{cause}"):
            AudioFile(tmp_path / name)


@pytest.fixture(scope="module")
def small_files(voice, tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    for kind in ("wav", "flac", "ogg", "mp3"):
        soundfile.write(folder / f"a.{kind}", voice[8000:12000], 16_000)
    for kind in ("ipod", "matroska"):
        encode(folder / kind, voice[8000:12000], kind, "aac")
    return sorted(folder.iterdir())


@pytest.mark.parametrize("which", range(6))
@given(changes=st.lists(st.tuples(st.integers(-700, 600), st.integers(0, 255)), min_size=1, max_size=6))
def test_a_damaged_file_gives_finite_sound_or_one_line(small_files, which, changes):
    folder = small_files[0].parent
    data = bytearray(small_files[which].read_bytes())
    for at, byte in changes:
        data[at % len(data)] = byte
    (folder / "damaged").write_bytes(data)
    with suppress(MienError):
        assert all(np.abs(block).max(initial=0) < 8 for block in AudioFile(folder / "damaged").blocks())


def test_animate_takes_a_video_and_never_saves_over_it(voice, tmp_path):
    film = encode(tmp_path / "film.mp4", voice, "mp4", "aac", picture=True)
    before = film.read_bytes()
    assert "would overwrite an input" in mien("animate", film, "--video", "--out", tmp_path).stderr
    assert film.read_bytes() == before
    (tmp_path / "blocked.csv").mkdir()
    longest = shutil.copy(film, tmp_path / ("声" * 83 + ".mp4"))
    result = mien("animate", shutil.copy(film, tmp_path / "blocked.mp4"), longest, "--out", tmp_path)
    assert (result.returncode, result.stderr) == (1, f"mien: {tmp_path / 'blocked.csv'}: Is a directory\n")
    assert len(read_table(longest.with_suffix(".csv"))[1]) == pytest.approx(50 * SECONDS, abs=3)
