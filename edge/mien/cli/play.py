"""`mien play`."""

from contextlib import ExitStack
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from mien.cli.options import Port, RigName, tell
from mien.errors import MienError


class Kind(str, Enum):
    cooperate = "cooperate"
    compete = "compete"
    protocol = "protocol"


def play(
    kind: Annotated[Kind, typer.Argument(help="One block of either game, or the whole study.")],
    player: Annotated[
        list[str] | None, typer.Option(help="A player's name. Give it twice for two; one plays with the model.")
    ] = None,
    buttons: Annotated[bool, typer.Option("--buttons", help="Use the board's buttons in place of keys.")] = False,
    blind: Annotated[bool, typer.Option("--blind", help="The study's form with hidden partners.")] = False,
    screen: Annotated[Path | None, typer.Option(help="The second player's own terminal, such as /dev/pts/3.")] = None,
    log: Annotated[Path | None, typer.Option(help="A new .tsv file. With none, it goes in MIEN_HOME/games.")] = None,
    partner: Annotated[Path | None, typer.Option(help="A partner file from `mien study fit`.")] = None,
    trials: Annotated[int, typer.Option(help="Trials in a block.")] = 40,
    feedback: Annotated[float, typer.Option(help="Seconds that a result shows.")] = 4,
    pause: Annotated[float, typer.Option(help="Seconds between trials.")] = 2,
    rest: Annotated[float, typer.Option(help="Seconds of each rest in the study.")] = 300,
    seed: Annotated[int | None, typer.Option(min=0, help="Sets the delays and the order of partners.")] = None,
    port: Port = None,
    rig: RigName = None,
) -> None:
    """Play a reaction game, with another person or with the robot."""
    from mien import daemon
    from mien.clock import Clock
    from mien.companion.games import events, terminal
    from mien.companion.games.board import board_buttons
    from mien.companion.games.partner import load_partner
    from mien.companion.games.plans import Pace, make_plan
    from mien.companion.games.sitting import Sitting, check_partner
    from mien.settings import load_settings

    if blind and kind != Kind.protocol:
        raise MienError("--blind goes with `mien play protocol`")
    plan = make_plan("blind" if blind else kind.value, player or [], Pace(trials, feedback, pause, rest), seed)
    if blind and not screen:
        raise MienError("the blind study needs a screen for each player; give the second's terminal with --screen")
    if screen and len(plan.players) == 1:
        raise MienError("--screen is for a second player; give --player twice")
    if (port or rig) and daemon.running():
        raise MienError("mien is already running, so --port and --rig cannot apply; leave them out or stop it")
    model, path = load_partner(partner), log or events.default_path(plan)
    check_partner(plan, model)
    events.check_free(path)
    notice = model.notice if plan.uses_model else ""
    with ExitStack() as stack:
        descriptors, displays = stack.enter_context(terminal.terminals(screen))
        robot = stack.enter_context(daemon.reach(load_settings(port=port, rig=rig)))
        keyboard, seats = terminal.Keyboard(descriptors, len(plan.players)), range(len(plan.players))
        device = stack.enter_context(board_buttons(robot)) if buttons else keyboard
        hints = [f"button {seat + 1}" if buttons else keyboard.hint(seat) for seat in seats]
        screens = terminal.Screens(displays, hints, "" if blind else notice)
        sitting = Sitting(plan, model, device, screens.show, events.EventLog(path, plan), robot.feel, Clock())
        sitting.run()
    print("\n".join(sitting.summary()))
    tell(f"{notice}\nThe log is {path}".strip())


def register(app: typer.Typer) -> None:
    app.command()(play)
