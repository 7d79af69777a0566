"""The studio's tabs. Each package in this folder is one, and is found by itself.

`panels/greet/__init__.py`:

    from fastapi import APIRouter
    from mien.config import Table
    from mien.studio.parts import Head

    TITLE = "Greet"
    ORDER = 50  # optional; tabs stand in this order
    router = APIRouter()  # optional; served under /api/greet, behind the host, origin, token and size guards

    class Wave(Table):
        strength: float

    @router.post("/wave")
    def wave(robot: Head, body: Wave) -> None:  # a plain `def` runs on a worker thread, so it may block
        robot.feel("happy", body.strength)

`robot` is the daemon's `Robot`, in another process: arguments and results are pickled, so `robot.call` takes a
module-level function, not a lambda, and from a module that does not import FastAPI, or the head
stalls while the daemon loads that. A `MienError` becomes a 400 with its message. A body may hold 1 MiB. Only a POST
may change anything.

`panels/greet/static/` is served under /panels/greet/. Its `panel.html` fills the tab, beside the twin and under the
stop button. Its `panel.js` is a module whose `mount` runs once, when the tab is first opened (/#greet opens it):

    import { el, get, on, post } from "/static/studio.js";

    export function mount(root) {
      root.querySelector("button").onclick = () => post("greet/wave", { strength: 0.5 });
      on("state", (state) => root.append(el("p", {}, state.board)));
    }

`static/studio.js` describes these functions and the events, and `static/studio.css` has the classes (card, row,
hint, primary). The page's content policy allows no inline script or style, and nothing from another host: for more
style, put `<link rel="stylesheet" href="/panels/greet/panel.css">` in `panel.html`.

For tests, `tests/studio_support.py` has `studio()` and `page_at(client.address + "#greet")`.
"""

import pkgutil
from importlib import import_module
from types import ModuleType


def found() -> dict[str, ModuleType]:
    """Return the panels by name, in the order of their tabs."""
    names = [module.name for module in pkgutil.iter_modules(__path__) if module.ispkg]
    panels = {name: import_module(f"{__name__}.{name}") for name in names}
    return dict(sorted(panels.items(), key=lambda item: getattr(item[1], "ORDER", 50)))
