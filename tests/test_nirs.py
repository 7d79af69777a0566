import re
import shutil

import h5py
import numpy as np
import pytest
from scipy.signal import resample, resample_poly

from games_support import sit
from mien.errors import MienError
from mien_training.study import deep, nirs
from mien_training.study.coherence import by_task, coherence
from mien_training.study.logs import Span
from mien_training.study.snirf import read_recording
from mien_training.study.synthetic import write_recording
from support import mien


def r(found, truth):
    return np.corrcoef(found, resample(truth, len(found)))[0, 1]


@pytest.fixture(scope="module")
def short(tmp_path_factory):
    path = tmp_path_factory.mktemp("snirf") / "short.snirf"
    write_recording(path, 500, 200)
    return path


def test_the_deep_signal_is_recovered_from_under_the_scalp(tmp_path):
    truth = write_recording(tmp_path / "a.snirf", 501, 900, scalp_ratio=3, wander=0)[0, 0]
    layers = read_recording(tmp_path / "a.snirf").sides["left"].layers["HbO"]
    assert r(deep.band_pass(layers[:, -1]), truth) < 0.45
    assert r(deep.deep_signal(layers), truth) >= 0.9
    assert r(deep.deep_signal(layers[:, [0, 2]]), truth) >= 0.85  # a probe with no middle optode


def test_nlms_follows_a_changing_scalp_where_regression_cannot(tmp_path):
    truth = write_recording(tmp_path / "a.snirf", 502, 900, scalp_ratio=3, wander=0.3)[1, 1]
    layers = read_recording(tmp_path / "a.snirf").sides["right"].layers["Hb"]
    assert r(deep.deep_signal(layers), truth) > r(deep.regressed(layers), truth) + 0.05


def test_light_becomes_the_right_amounts_of_hbo_and_hb(tmp_path):
    truths = write_recording(tmp_path / "a.snirf", 503, 600, scalp_ratio=0)
    for side, kinds in zip(read_recording(tmp_path / "a.snirf").sides.values(), truths, strict=True):
        for layers, truth in zip(side.layers.values(), kinds, strict=True):
            assert np.polyfit(resample(truth * 1e6, len(layers)), layers[:, -1], 1)[0] == pytest.approx(1, abs=0.05)


def test_coherence_is_high_only_while_two_signals_share_the_band():
    one, other = np.random.default_rng(0).normal(size=(2, 2400))
    other[1200:] = np.roll(one, 2)[1200:]
    found = coherence(one, other)
    assert found.frequencies_hz[[0, -1]] == pytest.approx([0.2, 0.03], rel=0.06)
    assert found.mean([Span("", 0, 550)]) < 0.45 and found.mean([Span("", 650, 1200)]) > 0.95
    assert np.isnan(found.mean([Span("", 0, 2)])) and np.isnan(found.mean([Span("", -50, -10)]))


def test_paired_tests_match_people_and_pass_over_one_who_lacks_a_task():
    pair = next(iter(nirs.PAIRS))
    (test,) = nirs.paired_tests({(pair, "a"): {0: 0.9, 1: 0.5, 2: 0.7, 3: 0.9}, (pair, "b"): {1: 0.4, 2: 0.5, 3: 0.6}})
    assert test[3:] == pytest.approx((3, 0.2, 12**0.5, 0.0742), abs=1e-4)


def test_the_real_recording_goes_through_and_says_what_was_left_out(shared, tmp_path):
    result = mien("study", "nirs", shared / "data/fnirs/neuro_run01.snirf", "--out", tmp_path / "r.html")
    assert result.returncode == 0, result.stderr
    html = (tmp_path / "r.html").read_text()
    assert "deep-signal step was left out" in result.stderr and "deep-signal step was left out" in html
    assert html.count("data:image/png") == 2 and len(re.findall(r"<td>[+-]0\.\d{3}</td>", html)) == 4


def test_a_log_gives_the_tasks_and_recordings_are_paired(short, tmp_path):
    sit(tmp_path / "a.tsv", "protocol", ["Ann"], lambda _: [0.3], trials=3, rest_s=25)
    write_recording(tmp_path / "b.snirf", 504, 200)
    # One long channel a side leaves out the slow step, which other tests cover.
    paths, logs = [short, tmp_path / "b.snirf"], [tmp_path / "a.tsv"] * 2
    notes = nirs.report(paths, logs, [5, 60], ["s1_d3"], ["S2_D6"], tmp_path / "r.html")
    assert [note[:7] for note in notes if "check --offset" in note] == ["b.snirf"]
    assert (tmp_path / "r.html").read_text().count("<td>cooperation</td><td>competition</td><td>2</td>") == 4


def test_marks_sides_and_a_dead_channel(short, tmp_path):
    with h5py.File(shutil.copy(short, tmp_path / "a.snirf"), "r+") as file:
        file["nirs/data1/dataTimeSeries"][100, 0] = np.nan
    recording = read_recording(tmp_path / "a.snirf")
    assert {task: len(spans) for task, spans in by_task(recording.spans).items()} == {
        "rest": 3,
        "cooperation": 1,
        "competition": 1,
    }
    assert recording.notes[0].endswith("S1_D1.")
    assert recording.sides["left"][1:] == (False, "S1_D3 at 3.0 cm")
    assert recording.sides["right"][1:] == (True, "S2_D4 at 1.2 cm; S2_D5 at 2.0 cm; S2_D6 at 3.0 cm")


def test_bad_recordings_are_refused(short, tmp_path):
    (tmp_path / "text.snirf").write_text("not HDF5")
    write_recording(tmp_path / "brief.snirf", 0, 60)
    for arguments, cause in [
        ([tmp_path / "text.snirf"], "not a SNIRF file"),
        ([tmp_path / "brief.snirf"], "lasts 60 s"),
        ([short, ["S9_D9"], ["S2_D6"]], "no usable channel called S9_D9"),
        ([short, ["S1_D1"], ["S2_D6"]], "no channel of 1.5 cm or more on the left"),
    ]:
        with pytest.raises(MienError, match=cause):
            read_recording(*arguments)


@pytest.mark.parametrize("labels", [("dOD", "dOD"), ("HbO", "HbR")])
def test_a_recording_that_is_already_processed_is_not_converted_twice(short, tmp_path, labels):
    with h5py.File(shutil.copy(short, tmp_path / "a.snirf"), "r+") as file:
        data = file["nirs/data1"]
        densities = -np.log(data["dataTimeSeries"][:])
        data["dataTimeSeries"][:] = densities
        for column in range(densities.shape[1]):
            data[f"measurementList{column + 1}/dataType"][()] = 99999
            data[f"measurementList{column + 1}/dataTypeLabel"] = labels[column % 2]
    found, raw = (read_recording(path).sides["left"].layers["HbO"][:, -1] for path in (tmp_path / "a.snirf", short))
    wanted = raw if labels[0] == "dOD" else resample_poly(densities[:, 4], 1, 5) * 1e6
    assert np.ptp((found - wanted)[20:-20]) < 0.02 * wanted.std()  # a baseline is arbitrary
