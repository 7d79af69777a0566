import shutil
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile

from mien.errors import MienError
from mien_training.corpus import SPLITS, read_clips
from mien_training.tracking.build import build_corpus
from mien_training.tracking.layouts import about
from support import mien


@pytest.mark.parametrize(
    ("path", "corpus", "speaker", "language", "emotion"),
    [
        ("Actor_12/01-01-06-01-02-01-12.mp4", "ravdess", "ravdess-12", "en", "fearful"),
        ("VideoFlash/1001_DFA_DIS_XX.flv", "crema-d", "crema-d-1001", "en", "disgusted"),
        ("wav/03a01Wa.wav", "emodb", "emodb-03", "de", "angry"),
        ("wav/train/S0002/BAC009S0002W0122.wav", "aishell", "aishell-S0002", "zh", ""),
        ("audio/1-100032-A-0.wav", "esc10", "esc10-100032", "none", ""),
        ("wav48_silence_trimmed/p225/p225_003_mic1.flac", "vctk", "vctk-p225", "en", ""),
        ("cmu_us_bdl_arctic/wav/arctic_a0001.wav", "arctic", "arctic-bdl", "en", ""),
        ("s1/bbaf2n.mpg", "grid", "grid-s1", "en", ""),
        ("hdtf/RD_Radio10_000.mp4", "own", "hdtf", "fr", ""),
    ],
)
def test_published_layouts_are_known(path, corpus, speaker, language, emotion):
    what = about(Path("/data", path), "fr")
    assert (what.corpus, what.speaker, what.language, what.emotion) == (corpus, speaker, language, emotion)


def test_texts_are_found(tmp_path):
    (tmp_path / "19-198.trans.txt").write_text("19-198-0000 ONE\n19-198-0001 TWO WORDS\n")
    (tmp_path / "take.txt").write_text("Good\r\nmorning\r\n", encoding="utf-8-sig")
    texts = [about(tmp_path / name, "en").text for name in ("19-198-0001.flac", "take.wav", "s1_bbaf2n.mpg")]
    assert texts == ["TWO WORDS", "Good morning", "bin blue at f two now"]


def test_long_sound_is_cut_into_clips_and_a_second_run_only_adds(tmp_path, speech):
    voice, out, faults = tmp_path / "Ann Lee", tmp_path / "corpus", []
    voice.mkdir()
    soundfile.write(voice / "long.wav", np.resize(speech, (2, 60 * 44_100)).T, 44_100)
    assert build_corpus([voice], out, "en", None, faults.append) == 4
    clips = read_clips([out], SPLITS)
    assert sum(len(clip.samples()) for clip in clips) == 60 * 16_000
    assert {"train", "val"} <= {clip.split for clip in clips} and clips[0].speaker == "Ann Lee"

    made_ns = clips[0].audio_path.stat().st_mtime_ns
    soundfile.write(voice / "short.flac", speech, 16_000)
    soundfile.write(voice / "short.wav", speech, 16_000)
    assert build_corpus([voice], out, "en", None, faults.append) == 5
    assert clips[0].audio_path.stat().st_mtime_ns == made_ns
    assert ["same name" in str(fault) for fault in faults] == [True]


def test_recordings_are_heard_as_the_robot_hears_them(tmp_path, speech):
    on_the_subwoofer_s_channel = np.outer(speech, np.arange(6) == 3)
    soundfile.write(tmp_path / "surround.wav", on_the_subwoofer_s_channel, 16_000, format="WAVEX")
    soundfile.write(tmp_path / "opposed.wav", np.outer(speech, (1, -1)), 16_000)
    (tmp_path / "cut.wav").write_bytes((tmp_path / "opposed.wav").read_bytes()[:50_000])
    faults = []
    assert build_corpus([tmp_path], tmp_path / "out", "en", None, faults.append) == 2
    for clip in read_clips([tmp_path / "out"], SPLITS):
        np.testing.assert_allclose(clip.samples(), speech, atol=1e-3)
    assert ["cut.wav: the file is cut off" in str(fault) for fault in faults] == [True]


def test_another_corpus_is_never_overwritten(tmp_path, short_wav):
    (tmp_path / "clips.csv").write_text("mine")
    with pytest.raises(MienError, match="did not make"):
        build_corpus([short_wav], tmp_path, "en", None, print)


def blank_video(path, sound=None):
    with av.open(path, "w") as movie:
        picture = movie.add_stream("libx264", 25, width=64, height=64)
        if sound is not None:
            audio = movie.add_stream("aac", 16_000, layout="mono")
            frame = av.AudioFrame.from_ndarray(sound[None], format="fltp", layout="mono")
            frame.sample_rate = 16_000
            movie.mux(audio.encode(frame) + audio.encode())
        for _ in range(10):
            movie.mux(picture.encode(av.VideoFrame.from_ndarray(np.zeros((64, 64, 3), np.uint8))))
        movie.mux(picture.encode())


def test_a_video_is_measured_as_the_corpus_was_and_bad_ones_are_named(shared, tmp_path, speech):
    samples = shared / "data/samples"
    shutil.copy(samples / "video/s1_bbaf2n.mpg", tmp_path)
    blank_video(tmp_path / "mute.mp4")
    blank_video(tmp_path / "nobody.mp4", speech[:16_000])
    (tmp_path / "broken.mp4").write_text("not a video")
    result = mien("track", tmp_path, "--out", tmp_path / "out", "--landmarker", samples / "face_landmarker.task")
    assert result.returncode == 1
    for cause in ("mute.mp4: has no sound", "nobody.mp4: shows no face", "broken.mp4: not an audio file"):
        assert cause in result.stderr

    (ours,) = read_clips([tmp_path / "out"], SPLITS)
    theirs = next(clip for clip in read_clips([shared / "data"], ["val"]) if clip.id == ours.id)
    for name in ("time", "lipGap", "lipWidth", "headYaw", "headPitch", "headRoll"):
        np.testing.assert_allclose(ours.track()[name], theirs.track()[name], atol=0.03, err_msg=name)
    assert np.corrcoef(ours.track()["jawOpen"], theirs.track()["jawOpen"])[0, 1] > 0.95
    assert np.corrcoef(ours.samples()[:40_000], theirs.samples()[:40_000])[0, 1] > 0.9


def test_a_live_link_face_take_is_used_in_place_of_tracking(tmp_path, speech):
    blank_video(tmp_path / "MySlate_1_iPhone.mov", speech[:16_000])
    rows = [f"14:00:07:{frame:02}.000,61,{frame / 100},0" for frame in range(60)]
    (tmp_path / "MySlate_1_iPhone.csv").write_text("\n".join(["Timecode,BlendshapeCount,JawOpen,MouthClose", *rows]))
    build_corpus([tmp_path], tmp_path / "out", "en", None, pytest.fail)
    track = read_clips([tmp_path / "out"], SPLITS)[0].track()
    assert np.interp(0.5, track["time"], track["jawOpen"]) == pytest.approx(0.3, abs=0.01)
