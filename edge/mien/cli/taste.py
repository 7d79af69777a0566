"""`mien taste`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mien.cli.options import Port, RigName, tell
from mien.errors import MienError

if TYPE_CHECKING:
    from mien.companion.taste.catalogue import Catalogue
    from mien.companion.taste.rounds import Round
    from mien.settings import Settings


def _rate(show: Callable[["Round", int], None], catalogue: "Catalogue | None" = None) -> None:
    """Ask for ratings until the person tires or the round ends. Leaving early exits."""
    from mien.companion.taste.genetic import POPULATION
    from mien.companion.taste.rounds import BEST, WORST, RoundFile

    file, shown = RoundFile(catalogue), None
    tell(f"Rate each from {WORST} to {BEST}. Or: again, tired (the network takes over), quit (to go on later).")
    try:
        while (saved := file.read()) and (place := saved.waiting()) is not None:
            if shown != place:
                tell(f"Generation {place // POPULATION + 1}, number {place % POPULATION + 1}")
                show(saved, shown := place)
            answer = input("> ").strip().casefold()
            try:
                if answer in ("a", "again"):
                    shown = None
                elif answer in ("q", "quit"):
                    raise EOFError
                elif answer in ("t", "tired"):
                    return saved.check_learnable()
                else:
                    with file.changing() as saved:
                        saved.rate(place, int(answer) if answer.isdecimal() and len(answer) < 3 else 0, catalogue)
            except MienError as error:
                tell(f"mien: {error}")
    except (EOFError, KeyboardInterrupt):
        tell("\nThe ratings are saved. The same command goes on from here.")
        raise typer.Exit from None


def _choose_item(path: Path, restart: bool, seed: int | None) -> None:
    from mien.companion.taste.catalogue import Catalogue
    from mien.companion.taste.rounds import Round, RoundFile

    catalogue = Catalogue(path)
    if catalogue.unused:
        tell(f"Left out, as they hold no numbers: {', '.join(map(repr, catalogue.unused))}")
    file = RoundFile(catalogue)
    if restart or not file.read():
        file.begin(Round.begin(catalogue, seed))
    _rate(lambda saved, place: print(catalogue.names[saved.items[place]]), catalogue)
    with file.changing() as saved:
        favourites, saved.finished = saved.favourite_items(catalogue), True
    print("You should like these best:")
    for rank, item in enumerate(favourites, start=1):
        print(f"{rank}.  {catalogue.names[item]}")


def _choose_style(settings: "Settings", line: Path, restart: bool, seed: int | None) -> None:
    from mien.audio.file import AudioFile
    from mien.character import learnt_style_path
    from mien.companion.taste import styles
    from mien.companion.taste.rounds import RoundFile
    from mien.daemon import reach

    AudioFile(line)  # refused before the head wakes
    if restart or not RoundFile().read():
        styles.begin(settings, seed)
    with reach(settings) as robot:
        tell(f"Showing styles on {robot.state()['board']}. mien studio draws the face.")
        with styles.auditioning(robot, line) as show:
            _rate(lambda saved, place: show(styles.candidate(saved, place)))
        style = styles.finish()
        print(f"Saved {learnt_style_path()}. {styles.adopt(robot, settings, style)}")
        styles.audition(robot, style, line)


def taste(
    catalogue: Annotated[Path | None, typer.Option(help="Choose among this CSV's items, in place of styles.")] = None,
    line: Annotated[Path | None, typer.Option(help="The sound file that the head says in each style.")] = None,
    restart: Annotated[bool, typer.Option("--restart", help="Put the unfinished round aside.")] = False,
    seed: Annotated[int | None, typer.Option(min=0, help="Makes a new round repeatable.")] = None,
    port: Port = None,
    rig: RigName = None,
) -> None:
    """Rate the head's expression styles, and let it breed the one that you like."""
    from mien.demo import CLIP
    from mien.settings import load_settings

    if catalogue:
        _choose_item(catalogue, restart, seed)
    else:
        _choose_style(load_settings(port=port, rig=rig), line or CLIP, restart, seed)


def register(app: typer.Typer) -> None:
    app.command()(taste)
