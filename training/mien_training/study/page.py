"""One HTML file that holds its own plots."""

import base64
import io
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path

from matplotlib.figure import Figure

from mien.files import replacing

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem; color: #222 }
img { max-width: 100% }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; margin: 1rem 0 }
th, td { padding: .15rem .7rem; border-bottom: 1px solid #ddd; text-align: right }
.note { background: #fff6dd; padding: .4rem .8rem; margin: .4rem 0 }
"""


def label(text: str) -> str:
    """Return a user's text in a form that matplotlib will not read as a formula."""
    return text.replace("$", r"\$")


def p_text(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


class Page:
    def __init__(self, title: str) -> None:
        self._parts = [
            f'<!doctype html>\n<html lang="en"><meta charset="utf-8"><title>{escape(title)}</title>',
            f'<meta name="viewport" content="width=device-width"><style>{_STYLE}</style><h1>{escape(title)}</h1>',
        ]
        self.notes: list[str] = []
        self.text("This is a research tool. It makes no diagnosis.")

    def heading(self, text: str) -> None:
        self._parts.append(f"<h2>{escape(text)}</h2>")

    def text(self, text: str) -> None:
        self._parts.append(f"<p>{escape(text)}</p>")

    def note(self, text: str) -> None:
        """Say something that a reader must not miss. The command prints it too."""
        self.notes.append(text)
        self._parts.append(f'<p class="note">{escape(text)}</p>')

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        def line(tag: str, cells: Sequence[object]) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

        self._parts += ["<table>", line("th", header), *(line("td", row) for row in rows), "</table>"]

    def plot(self, figure: Figure, description: str) -> None:
        png = io.BytesIO()
        figure.savefig(png, format="png", dpi=100)
        source = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
        self._parts.append(f'<img alt="{escape(description)}" src="{source}">')

    def save(self, path: Path) -> None:
        with replacing(path) as scratch:
            scratch.write_text("\n".join([*self._parts, "</html>\n"]), encoding="utf-8")
