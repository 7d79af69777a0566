import pytest

from mien.errors import MienError
from mien.sheets import Sheet, as_text


def read(tmp_path, text, **options):
    (tmp_path / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return [
        (row.text("name"), row.number("jawOpen")) for row in Sheet(tmp_path / "t.csv", ["name", "jawOpen"], **options)
    ]


@pytest.mark.parametrize(
    "text",
    [
        "name,jawOpen\na,0.5\nb,2\n",
        "\ufeffName;Jaw Open\r\na;0,5\r\n;\r\nb;2\r\n",
        "My takes, 2027, final\n\njaw_open\tNAME\t\n0.5\t a \t\n2\tb\t",
        'sep=,\n"name", "jawOpen"\ra, 0.5\r"name", "jawOpen"\rb, 2e0\r\r',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    assert read(tmp_path, text) == [("a", 0.5), ("b", 2)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("name,jaw\na,1\n", "no column called jawOpen"),
        ("name,jawOpen,JAWOPEN\na,1,2\n", "2 columns called jawOpen"),
        ("name,jawOpen\n\na,nan\n", "line 3: jawOpen must be a number"),
        ("name;jawOpen\na;0,5\nb;1.200\n", "line 3: .* another decimal mark"),
        ("name,jawOpen\na,0,5\n", "line 2: has 3 cells"),
        ("name,jawOpen\né,1\n".encode("utf-16"), "not UTF-8"),
        ("name,jawOpen\n" + "a,1\n" * 999, "larger than the limit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_wrong_table_names_the_cause(tmp_path, text, cause):
    with pytest.raises(MienError, match=cause):
        read(tmp_path, text, max_bytes=1000)


def test_a_true_minus_sign_is_a_minus(tmp_path):
    assert read(tmp_path, "name;jawOpen\na;−0,5\n") == [("a", -0.5)]


def test_text_stays_text():
    assert [as_text(cell) for cell in ("Ann", "=1+1", " @x")] == ["Ann", "'=1+1", "' @x"]
