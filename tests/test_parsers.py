"""Whatever is in a file that users write, it is read, or refused in one line."""

import csv
import os
import resource
from contextlib import contextmanager

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien.character import load_style
from mien.errors import MienError
from mien.face.model import Model
from mien.files import replacing
from mien.mood.personality import SHIPPED, load_personality
from mien.mood.stage import Mood
from mien.outputs.tables import pulse_log
from mien.rig.limiter import Limiter
from mien.rig.mapping import Mapping
from mien.rig.schema import load_rig, shipped_rigs
from mien.tracks import read_track

VALUES = [
    "0",
    "-1",
    "2500",
    "1e308",
    "nan",
    "inf",
    "true",
    '""',
    '"a\\nb"',
    "[]",
    "[[]]",
    "{}",
    "2027-01-01",
    "[" * 3000,
]
edits = st.lists(st.tuples(st.floats(0, 1, exclude_max=True), st.sampled_from(VALUES) | st.text()), max_size=3)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("parsers") / "file"


@contextmanager
def read_or_refused():
    try:
        yield
    except MienError as error:
        assert "\n" not in str(error)


def edited(source, changes):
    lines = source.read_text().splitlines()
    places = [k for k, line in enumerate(lines) if " = " in line and not line.startswith("#")]
    for share, value in changes:
        k = places[int(share * len(places))]
        lines[k] = f"{lines[k].partition(' = ')[0]} = {value}"
    return "\n".join(lines).encode()


@given(edits)
def test_an_edited_rig_is_refused_or_keeps_its_limits(path, changes):
    path.write_bytes(edited(shipped_rigs()["skull"], changes))
    with read_or_refused():
        rig = load_rig(path)
        pulses_us = Limiter(rig).step(Mapping(rig).pulses_us(np.random.default_rng(0).uniform(0, 1, (20, 55))))
        assert all(
            s.min_us <= min(p) <= max(p) <= s.max_us for s, p in zip(rig.servos.values(), pulses_us.T, strict=True)
        )


@given(st.sampled_from(sorted(SHIPPED)), edits)
def test_an_edited_personality_is_refused_or_gives_a_valid_mood(path, name, changes):
    path.write_bytes(edited(SHIPPED[name], changes))
    with read_or_refused():
        shown = Mood(load_personality(str(path))).step(np.full((100, 8), 1 / 8))
        assert -1e-9 <= shown.min() <= shown.max() <= 1 + 1e-9


@given(st.binary() | st.text().map(str.encode) | st.text(',;\t"\r\n\0 01.e-').map(str.encode))
def test_any_bytes_after_a_good_start(path, data):
    for start, read in ((b"time,jawOpen\n", read_track), (b"version = 1\n", lambda path: load_style(str(path)))):
        path.write_bytes(start + data)
        with read_or_refused():
            assert read(path)


@given(
    st.lists(st.floats(0, 1), min_size=1, max_size=20),
    st.sampled_from([",", ";", "\t"]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from([[], [["Take 3"], []]]),
)
def test_a_track_reads_the_same_however_it_was_saved(path, values, separator, ending, encoding, quoting, title):
    rows = [[str(cell).replace(".", ".,"[separator == ";"]) for cell in (k / 50, v)] for k, v in enumerate(values)]
    with path.open("w", newline="", encoding=encoding) as file:
        writer = csv.writer(file, delimiter=separator, lineterminator=ending, quoting=quoting)
        writer.writerows([*title, ["Time", "JawOpen"], *rows, ["", ""]])
    assert read_track(path).channels["jawOpen"].tolist() == values


@pytest.mark.parametrize("source", [*shipped_rigs().values(), *SHIPPED.values()], ids=lambda source: source.stem)
def test_toml_as_notepad_saves_it(path, source):
    load = load_rig if source.parent.name == "rigs" else lambda path: load_personality(str(path))
    path.write_bytes(source.read_text().rstrip().replace("\n", "\r\n").encode("utf-8-sig"))
    assert load(path) == load(source)


@pytest.mark.parametrize("read", [load_rig, read_track, Model, lambda path: load_personality(str(path))])
def test_a_file_past_the_limit_or_without_an_end_is_refused_unread(tmp_path, read):
    (tmp_path / "huge").touch()
    os.truncate(tmp_path / "huge", 2**34)
    os.mkfifo(tmp_path / "pipe")
    for name, cause in (("huge", "larger than the limit of 256"), ("pipe", "not a file")):
        with pytest.raises(MienError, match=cause):
            read(tmp_path / name)


@contextmanager
def room_for(n_bytes):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_full_disk_costs_the_log_only_whole_rows_and_a_saved_file_nothing(tmp_path, caplog):
    log = tmp_path / "log.csv"
    with pulse_log(log, ["jaw"]) as write:
        with room_for(25):
            for k in range(4):
                write(k, [1500])
        write(9, [1600])
    assert log.read_text() == "time,jaw\n0.00,1500\n9.00,1600\n"
    assert len(caplog.records) == 1
    with room_for(5), pytest.raises(OSError, match=r"/log\.csv"), replacing(log) as scratch:
        scratch.write_text("far too much")
    assert os.listdir(tmp_path) == ["log.csv"] and log.read_text().endswith("1600\n")
