"""Our questionnaire, and reading people's answers to it."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mien.errors import MienError
from mien.files import replacing
from mien.mood.questionnaire import SIX
from mien.sheets import Row, Sheet, as_text, fold

MAX_BYTES = 32 * 1024**2
_FEELING = ("joyful", "sad", "angry", "afraid", "interested", "disgusted")
# No commas: tools leave them unquoted between semicolons.
_EVENTS = (
    ("A friend rings to say that they are on their way over.", "You find a locked box in the attic.",
     "Someone laughs at what you have made.", "You hear that a neighbour is moving far away."),
    ("A child hands you a drawing of the two of you.", "A parcel arrives with no sender on it.",
     "Someone tells you to stop making a fuss.", "The lights go out and the phone is dead."),
    ("The person at fault says sorry and means it.", "You overhear your name in the next room.",
     "Someone pushes in front of you in a queue.", "You knock over a cup that you have had for years."),
    ("You hear a voice that you know at the door.", "The noise that you heard starts again.",
     "You learn that it was all a prank.", "Your hand lands on something cold and slimy."),
    ("You work out the answer at last.", "Someone talks over the part that you wanted to hear.",
     "You turn a stone and find it crawling with grubs.", "A stranger offers to show you how it is done."),
    ("Someone opens a window and brings in fresh bread.", "You are told that it is a delicacy elsewhere.",
     "You are blamed for the mess.", "You realise that you have already eaten some."),
)  # fmt: skip
_WORDS = {"happy": 0, "happiness": 0, "scared": 3, "fearful": 3, "curious": 4} | {
    word: k for k in range(len(SIX)) for word in (SIX[k], _FEELING[k], str(k + 1))
}
_LONG_FORM = ("person", "present", "next")


class Question(NamedTuple):
    number: int
    present: int
    event: str

    @property
    def text(self) -> str:
        return f"Q{self.number}. You are {_FEELING[self.present]}. {self.event} What do you feel next?"


QUESTIONS = [
    Question(len(events) * present + k + 1, present, event)
    for present, events in enumerate(_EVENTS)
    for k, event in enumerate(events)
]
CHOICES = "  ".join(f"{k + 1} {name}" for k, name in enumerate(SIX))


def emotion_in(answer: str) -> int | None:
    """Return the emotion that an answer names, as in `Joy`, `happy`, `1` or `1. joy`. The word wins over a number."""
    return _WORDS.get(re.sub(r"^\d+(?=[a-z])", "", fold(re.sub(r"^(\d)[.,]0+$", r"\1", answer))))


def _emotion(row: Row, column: str) -> int:
    if (emotion := emotion_in(row.text(column))) is None:
        raise row.error(f"{row.text(column)[:40]!r} is not one of {', '.join(SIX)} (column {column[:20]!r})")
    return emotion


def _columns(sheet: Sheet) -> dict[Question, str]:
    """Find questions by their words or, failing that, by a heading such as Q7."""
    columns: dict[Question, str] = {}
    for column in sheet.columns:
        number = re.fullmatch(r"q(?:uestion)?(\d{1,3})", fold(column))
        for question in QUESTIONS:
            found = int(number[1]) == question.number if number else fold(question.event) in fold(column)
            if found and columns.setdefault(question, column) != column:
                raise MienError(f"{sheet.path}: has two columns for question {question.number}")
    return columns


def _answers(sheet: Sheet) -> Iterator[tuple[object, int, int]]:
    """Yield who answered, the present emotion and the next."""
    if all(sheet.place(name) is not None for name in _LONG_FORM):
        for row in sheet:
            if not row.text("person"):
                raise row.error("the person is missing")
            if row.text("next"):
                yield row.text("person").casefold(), _emotion(row, "present"), _emotion(row, "next")
    elif columns := _columns(sheet):
        for row in sheet:
            for question, column in columns.items():
                answer = row.text(column)
                # Under its header, Qualtrics writes a row of the questions and a row of its own tags.
                if answer and question.event not in answer and not answer.startswith('{"ImportId"'):
                    yield row.line, question.present, _emotion(row, column)
    else:
        raise MienError(
            f"{sheet.path}: needs a column for each question, headed by its text or by Q1 to Q{len(QUESTIONS)}, "
            f"or else the columns {', '.join(_LONG_FORM)}"
        )


def read_counts(path: Path) -> np.ndarray:
    """Return how often each person went from each emotion to each: [person, present, next]."""
    counts: dict[object, np.ndarray] = defaultdict(lambda: np.zeros((len(SIX), len(SIX)), np.int32))
    for person, present, following in _answers(Sheet(path, max_bytes=MAX_BYTES)):
        counts[person][present, following] += 1
    if not counts:
        raise MienError(f"{path}: has no answers")
    return np.array(list(counts.values()))


class AnswerFile:
    """A table with a row for each person, checked before any question is asked."""

    def __init__(self, path: Path) -> None:
        self.path, self._separator = path, ","
        self._header = ["person", *(question.text for question in QUESTIONS)]
        self._person: int | None = 0
        self._places: Sequence[int | None] = range(1, len(self._header))
        if self._exists():
            sheet = Sheet(path, max_bytes=MAX_BYTES)
            if len(columns := _columns(sheet)) < len(QUESTIONS):
                raise MienError(f"{path}: is not a table of answers with a column for each question")
            self._separator, self._person = sheet.separator, sheet.place("person")
            self._places = [sheet.place(columns[question]) for question in QUESTIONS]

    def _exists(self) -> bool:
        return self.path.exists() and self.path.stat().st_size > 0

    def add(self, person: str, answers: Sequence[str]) -> None:
        cells = dict(zip([self._person, *self._places], [as_text(person), *answers], strict=False))
        text = io.StringIO()
        writer = csv.writer(text, delimiter=self._separator, lineterminator="\n")
        if self._exists():
            text.write(self.path.read_bytes().decode().rstrip("\r\n") + "\n")
        else:
            writer.writerow(self._header)
        writer.writerow(cells.get(k, "") for k in range(1 + max(filter(None, [self._person, *self._places]))))
        with replacing(self.path) as scratch:
            scratch.write_bytes(text.getvalue().encode())
