"""What a recording's path says about it, in the published layouts of some corpora."""

import re
from dataclasses import dataclass
from pathlib import Path

from mien.face.channels import EMOTIONS
from mien.files import MIB, within

_RAVDESS_TEXTS = {"01": "Kids are talking by the door", "02": "Dogs are sitting by the door"}
_CREMA_EMOTIONS = {"ANG": "angry", "DIS": "disgusted", "FEA": "fearful", "HAP": "happy", "NEU": "neutral", "SAD": "sad"}
# The initials are German. Boredom (L) is not one of ours.
_EMODB_EMOTIONS = {"W": "angry", "E": "disgusted", "A": "fearful", "F": "happy", "T": "sad", "N": "neutral", "L": ""}
# A GRID file's name spells its sentence; its fourth character is a letter, spoken as itself.
_GRID_WORDS: tuple[dict[str, str], ...] = (
    {"b": "bin", "l": "lay", "p": "place", "s": "set"},
    {"b": "blue", "g": "green", "r": "red", "w": "white"},
    {"a": "at", "b": "by", "i": "in", "w": "with"},
    {},
    dict(
        zip("z123456789", ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"], strict=True)
    ),
    {"a": "again", "n": "now", "p": "please", "s": "soon"},
)
OWN_CORPUS = "own"


@dataclass(frozen=True)
class About:
    id: str
    corpus: str
    speaker: str
    language: str
    emotion: str = ""
    text: str = ""


def _read(path: Path) -> str:
    return within(path, MIB).read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""


def about(path: Path, language: str) -> About:
    """Any other file is `language`, spoken by the name of its folder, with its words in a .txt beside it."""
    stem, folder = path.stem, path.parent
    if found := re.fullmatch(r"0[123]-0[12]-0([1-8])-0[12]-(0[12])-0[12]-(\d\d)", stem):
        return About(
            stem, "ravdess", f"ravdess-{found[3]}", "en", EMOTIONS[int(found[1]) - 1], _RAVDESS_TEXTS[found[2]]
        )
    if found := re.fullmatch(rf"(1\d\d\d)_[A-Z]{{3}}_({'|'.join(_CREMA_EMOTIONS)})_[A-Z]{{1,2}}", stem):
        return About(stem, "crema-d", f"crema-d-{found[1]}", "en", _CREMA_EMOTIONS[found[2]])
    if found := re.fullmatch(r"(\d\d)[ab]\d\d([WEAFTNL])[a-z]", stem):
        return About(stem, "emodb", f"emodb-{found[1]}", "de", _EMODB_EMOTIONS[found[2]])
    if found := re.fullmatch(r"BAC\d{3}(S\d{4})W\d{4}", stem):
        return About(stem, "aishell", f"aishell-{found[1]}", "zh")
    if re.fullmatch(r"[1-5]-\d+-[A-Z](-\d\d?)?", stem):
        return About(stem, "esc10", f"esc10-{stem.split('-')[1]}", "none")
    if (found := re.fullmatch(r"(\d+)-(\d+)-\d{4}", stem)) and (
        lines := _read(folder / f"{found[1]}-{found[2]}.trans.txt")
    ):
        text = next((line.partition(" ")[2] for line in lines.splitlines() if line.startswith(f"{stem} ")), "")
        return About(stem, "librispeech", f"librispeech-{found[1]}", "en", text=text)
    if found := re.fullmatch(r"((p\d{3})_\d{3})(_mic[12])?", stem):
        text = _read(folder.parent.parent / "txt" / found[2] / f"{found[1]}.txt")
        return About(stem, "vctk", f"vctk-{found[2]}", "en", text=text.strip())
    if found := re.search(r"cmu_us_(\w+)_arctic/wav/arctic_([ab]\d{4})\.", path.as_posix()):
        return About(f"{found[1]}_{found[2]}", "arctic", f"arctic-{found[1]}", "en")
    if found := re.search(r"\b([a-z]\d+)[/_]([blps][bgrw][abiw][a-z][1-9z][anps])$", f"{folder.name}/{stem}"):
        text = " ".join(words.get(letter, letter) for words, letter in zip(_GRID_WORDS, found[2], strict=True))
        return About(f"{found[1]}_{found[2]}", "grid", f"grid-{found[1]}", "en", text=text)
    name = re.sub(r"\W+", "_", f"{folder.name}_{stem}")
    return About(name, OWN_CORPUS, folder.name, language, text=" ".join(_read(path.with_suffix(".txt")).split()))
