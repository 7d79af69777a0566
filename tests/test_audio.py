import os
import threading

import numpy as np
import pytest
import python_speech_features as oracle
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from mien.audio.file import AudioFile
from mien.audio.mfcc import Mfcc
from mien.audio.resample import Resampler
from mien.audio.sources import paced, piped
from mien.clock import Clock, SimulatedClock
from mien.face.features import Features

cuts = st.lists(st.integers(0, 8000), max_size=30).map(sorted)


def tone(hz, rate_hz, seconds=1.0):
    return (0.5 * np.sin(2 * np.pi * hz * np.arange(round(seconds * rate_hz)) / rate_hz)).astype(np.float32)


@pytest.mark.parametrize("gain", [1, 1e-3, 0])
def test_mfcc_agrees_with_python_speech_features(speech, gain):
    samples = gain * speech[: 160 * 500].astype(float)
    cepstra = oracle.mfcc(np.r_[np.zeros(880), samples])  # ours starts after silence: four windows, less a hop
    first = oracle.delta(cepstra, 1)
    np.testing.assert_allclose(
        Mfcc().step(samples), np.c_[cepstra, first, oracle.delta(first, 1)][2:-2], atol=1e-4, rtol=0
    )


@given(cuts)
def test_mfcc_is_the_same_for_any_chunks(speech, at):
    samples, mfcc = speech[8000:16000], Mfcc()
    rows = [mfcc.step(chunk) for chunk in np.split(samples, at)]
    np.testing.assert_allclose(np.concatenate(rows), Mfcc().step(samples), atol=1e-5, rtol=0)


@given(cuts, st.sampled_from([0.01, -0.3]))
def test_dc_is_taken_out_alike_for_any_chunks(speech, at, offset):
    samples, features = speech[8000:16000] + np.float32(offset), Features()
    rows = np.concatenate([features.step(chunk) for chunk in np.split(samples, at)])
    np.testing.assert_allclose(rows, Features().step(samples), atol=1e-4, rtol=0)


def test_a_frame_is_ready_with_its_last_sample(speech):
    features = Features()
    assert [len(features.step(speech[:n])) for n in (319, 1, 320, 639, 1)] == [0, 1, 1, 1, 1]


@pytest.mark.parametrize("rate_hz", [8000, 11025, 22050, 44100, 48000, 192000])
def test_resampling_keeps_a_tone_and_delays_it_by_2_ms_at_most(rate_hz):
    resampler = Resampler(rate_hz)
    out = resampler.step(tone(1234, rate_hz))
    assert len(out) == 16000
    assert resampler.delay_samples <= 32
    np.testing.assert_allclose(out[resampler.delay_samples :][100:15000], tone(1234, 16000)[100:15000], atol=2e-3)


@pytest.mark.parametrize("hz", [9200, 12000, 20000])
def test_resampling_does_not_alias(hz):
    assert np.abs(Resampler(44100).step(tone(hz, 44100))[100:]).max() < 1e-3


@given(cuts, st.sampled_from([8000, 44100, 48000]))
def test_resampling_is_the_same_for_any_chunks(speech, at, rate_hz):
    samples, resampler = speech[8000:16000], Resampler(rate_hz)
    chunked = np.concatenate([resampler.step(chunk) for chunk in np.split(samples, at)])
    np.testing.assert_allclose(chunked, Resampler(rate_hz).step(samples), atol=1e-6)


@pytest.mark.parametrize(
    ("name", "rate_hz", "channels"), [("a.wav", 44100, 2), ("b.flac", 8000, 1), ("声 音.aiff", 96000, 6)]
)
def test_a_file_is_read_at_16_khz_with_no_delay(tmp_path, name, rate_hz, channels):
    soundfile.write(tmp_path / name, np.tile(tone(440, rate_hz, 3)[:, None], channels), rate_hz)
    samples = np.concatenate(list(AudioFile(tmp_path / name).blocks()))
    assert len(samples) == 48000
    np.testing.assert_allclose(samples[100:-100], tone(440, 16000, 3)[100:-100], atol=2e-3)


def test_pacing_keeps_time_and_hands_over_late_frames_together(speech):
    clock, blocks = SimulatedClock(), []
    for block in paced([speech[:3200]], clock):
        blocks.append(block)
        clock.sleep(0.07 * (len(blocks) == 2))
    assert [len(block.samples) // 320 for block in blocks] == [1, 1, 3, 1, 1, 1, 1, 1]
    assert blocks[-1].ended_s == pytest.approx(0.2)


def test_a_pipe_loses_nothing_across_odd_writes_and_gives_silence_when_dry():
    pcm = np.arange(1, 6401, dtype="<i2")
    reader, writer = os.pipe()
    ran_dry = threading.Event()

    def write():
        os.write(writer, pcm.tobytes()[:3333])
        ran_dry.wait(30)
        os.write(writer, pcm.tobytes()[3333:])
        os.close(writer)

    threading.Thread(target=write).start()
    heard = []
    for block in piped(reader, 16000, Clock()):
        heard.extend(block.samples * 32768)
        if any(heard) and not block.samples.any():
            ran_dry.set()
    os.close(reader)
    assert ran_dry.is_set()
    assert [value for value in heard if value] == pcm.tolist()
