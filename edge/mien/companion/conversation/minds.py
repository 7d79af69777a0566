"""What answers: a language model on a server, or a script. Each yields text that starts with an [emotion]."""

import ipaddress
import json
import os
import re
from collections.abc import Generator
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import Field

from mien.companion.conversation.text import mentions
from mien.config import Table, format_of, read_toml
from mien.errors import MienError
from mien.extras import needing
from mien.face.channels import EMOTIONS
from mien.mood.emotions import HEARD_AS, Emotion
from mien.settings import Phrase, Settings

SHIPPED_SCRIPT = Path(__file__).with_name("script.toml")
_KEPT_MESSAGES = 16
_LONGEST_REPLY = 800  # characters
_RULES = (
    " Your words are spoken aloud, so answer in one or two short sentences of plain text, in the speaker's language."
    f" Begin with your emotion, one of: {' '.join(f'[{name}]' for name in EMOTIONS)}."
    " For example: [happy] It is good to see you."
)


class _Line(Table):
    heard: list[Phrase] = []
    say: Phrase
    emotion: Emotion = "calm"


class _ScriptFile(Table):
    version: Annotated[int, format_of("script", 1)] = 1
    line: list[_Line] = Field(min_length=1)


class Script:
    """The first line whose `heard` matches; or else the next, in order, of the lines that have none."""

    def __init__(self, path: Path) -> None:
        self._lines = read_toml(path, _ScriptFile).line
        self.forget()

    def forget(self) -> None:
        self._in_order = cycle([line for line in self._lines if not line.heard])

    def reply(self, words: str, situation: str) -> Generator[str, None, None]:
        matches = (line for line in self._lines if mentions(words, line.heard))
        if not (line := next(matches, None) or next(self._in_order, None)):
            raise MienError("the script has no line for that")
        yield f"[{HEARD_AS[line.emotion]}] {line.say}"


def _is_local(host: str | None) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host or "").is_loopback
    return host == "localhost"


class Server:
    """Any OpenAI-compatible server. Errors quote neither its answer nor the request, which may hold the key."""

    def __init__(self, settings: Settings) -> None:
        with needing("voice"):
            import httpx
        address, key = urlsplit(settings.server or ""), os.environ.get("MIEN_API_KEY", "").strip()
        if not re.fullmatch(r"[!-~]*", key):
            raise MienError("MIEN_API_KEY holds a space or a character that is not ASCII")
        self._url = address._replace(path=(address.path.rstrip("/") or "/v1") + "/chat/completions").geturl()
        self._client = httpx.Client(
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=settings.patience_s + 1,
            trust_env=not _is_local(address.hostname),  # a proxy would take local talk off the device
        )
        self._model, self._prompt, self._failure = settings.server_model, settings.prompt + _RULES, httpx.HTTPError
        self.forget()

    def forget(self) -> None:
        self._history: list[dict[str, str]] = []

    def reply(self, words: str, situation: str) -> Generator[str, None, None]:
        # What changes comes last, and old turns go in batches, so that the server can reuse its work on the rest.
        history, said = self._history, ""
        if len(history) >= _KEPT_MESSAGES:
            del history[: _KEPT_MESSAGES // 2]
        question = {"role": "user", "content": f"{situation}\n{words}"}
        messages = [{"role": "system", "content": self._prompt}, *history, question]
        try:
            body = {"model": self._model, "messages": messages, "stream": True}
            with self._client.stream("POST", self._url, json=body) as response:
                if not response.is_success:
                    raise MienError(
                        f"the server answered {response.status_code}; check server, server_model and the key"
                    )
                raw = ""
                for line in response.iter_lines():
                    if not line.startswith("data:") or line[5:].strip() == "[DONE]":
                        continue
                    for choice in json.loads(line[5:])["choices"][:1]:
                        raw += choice.get("delta", {}).get("content") or ""
                    aloud = re.sub(r"^\s*<think>.*?(</think>|$)|^\s*<[a-z]*$", "", raw, flags=re.DOTALL)
                    new, said = aloud[len(said) :], aloud
                    yield new
                    if len(said) > _LONGEST_REPLY:
                        break
        except self._failure as error:
            raise MienError(f"the server failed ({type(error).__name__})") from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise MienError("the server's answer is not a chat completion") from None
        finally:
            if said:
                history += [question, {"role": "assistant", "content": said}]


def load_mind(settings: Settings) -> Server | Script:
    return Server(settings) if settings.server else Script(Path(settings.script or SHIPPED_SCRIPT))
