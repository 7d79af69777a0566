"""From text as it arrives to sentences that can be spoken, and the emotion of a reply."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from mien.face.channels import EMOTIONS

_END = re.compile(r"(?<!\bMr)(?<!\bMs)(?<!\bDr)(?<!\bSt)(?<!\bMrs)(?<!\b[A-Z])[.!?…]+[\"'”’)]*\s|[。！？\n]")
_CLAUSE = re.compile(r"[,;:]\s|[，；]")
_SHORTEST_CLAUSE, _LONGEST_PIECE = 20, 240
_UNSPOKEN = re.compile(r"\[[^\]]{0,30}\]|[*_#`]")
_TAG = re.compile(rf"\[\s*({'|'.join(EMOTIONS)})\s*\]", re.IGNORECASE)
# For a model that forgets its tag.
_CUES = {
    "sad": ("sorry", "sad", "unfortunately", "抱歉", "难过"),
    "surprised": ("wow", "amazing", "really", "哇"),
    "happy": ("glad", "happy", "great", "love", "wonderful", "welcome", "hello", "hi", "thank you", "高兴", "你好"),
}


def sentences(pieces: Iterable[str]) -> Iterator[str]:
    """Yield each sentence once it is whole. The first may end at a comma, so that speech starts early."""
    text, is_first = "", True
    for piece in pieces:
        text += piece
        while True:
            found = (
                _END.search(text, 0, _LONGEST_PIECE),
                is_first and _CLAUSE.search(text, _SHORTEST_CLAUSE, _LONGEST_PIECE),
            )
            ends = [match.end() for match in found if match]
            if not ends and len(text) < _LONGEST_PIECE:
                break
            end = min(ends) if ends else text.rfind(" ", 0, _LONGEST_PIECE) + 1 or _LONGEST_PIECE
            sentence, text = text[:end].strip(), text[end:]
            if sentence:
                is_first = False
                yield sentence
    if text.strip():
        yield text.strip()


def speakable(text: str) -> str:
    """Drop tags, Markdown and emoji, which a voice would spell out. What has no letter or digit is nothing."""
    text = "".join(c for c in _UNSPOKEN.sub("", text) if unicodedata.category(c) != "So" or c == "°")
    return " ".join(text.split()) if any(c.isalnum() for c in text) else ""


def mentions(text: str, phrases: Iterable[str]) -> bool:
    """Whole words only, in scripts that have spaces; case and punctuation do not count."""

    def words(text: str) -> str:
        return f" {' '.join(re.findall(r'[一-鿿぀-ヿ]|[^ 一-鿿぀-ヿ]+', letters(text)))} "

    def letters(text: str) -> str:
        return re.sub(r"\W", " ", unicodedata.normalize("NFKC", text).casefold())

    return any(words(phrase) in words(text) for phrase in phrases)


def tagged(text: str) -> str | None:
    return tag[1].lower() if (tag := _TAG.search(text)) else None


def guessed(text: str) -> str:
    return next((emotion for emotion, cues in _CUES.items() if mentions(text, cues)), "calm")
