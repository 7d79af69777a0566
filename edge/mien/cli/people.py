"""`mien people`."""

import json
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

import typer

from mien.cli.options import Port, RigName, tell
from mien.errors import MienError

people = typer.Typer(help="Know people by face, to greet them. This is no authentication.", no_args_is_help=True)

_CAMERA = "A camera's number or device, or a video file."
Camera = Annotated[str | None, typer.Option(help=_CAMERA)]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Photos = Annotated[list[Path] | None, typer.Argument(help="Photos, or folders of them.", show_default=False)]


@people.command()
def add(
    name: str,
    photos: Photos = None,
    camera: Camera = None,
    style: Annotated[str | None, typer.Option(help="A style file for the head to wear with this person.")] = None,
) -> None:
    """Learn a person's face, or more of it. Five varied photos do well. No photo is kept."""
    from mien.character import load_style
    from mien.companion.people import enrolment, store

    name, paths = store.clean_name(name), enrolment.photos_in(photos or [])
    if not (paths or camera or style):
        raise MienError("give photos, or --camera 0")
    if len(paths) > store.MAX_FACES:
        raise MienError(f"{len(paths)} photos are over the limit of {store.MAX_FACES} a person; choose varied ones")
    worn = load_style(style) if style else None
    faces = [enrolment.from_photo(path) for path in paths]
    if camera:
        tell("Look at the camera, and turn your head a little.")
        faces += enrolment.from_camera(camera)
    person = store.add(name, faces, worn)
    typer.echo(f"Knows {person.name} by {len(person.faces)} of at most {store.MAX_FACES} faces.")


@people.command("list")
def list_people(as_json: AsJson = False) -> None:
    """Show who is known."""
    from mien.companion.people.store import People

    rows = [{"name": p.name, "faces": len(p.faces), "style": p.style is not None} for p in People.load().everyone]
    if as_json:
        return typer.echo(json.dumps(rows))
    if not rows:
        tell("Nobody is known yet: mien people add NAME PHOTO...")
    for row in rows:
        typer.echo(f"{row['name']}\tfaces: {row['faces']}" + ("\town style" if row["style"] else ""))


@people.command()
def forget(
    name: Annotated[str | None, typer.Argument(show_default=False)] = None,
    everyone: Annotated[bool, typer.Option("--all", help="Forget everyone.")] = False,
) -> None:
    """Remove everything about a person."""
    from mien.companion.people import store

    if (name is not None) == everyone:
        raise MienError("give either a name or --all")
    if name is None:
        store.forget_all()
    typer.echo(f"Forgot {'everyone' if name is None else store.forget(name).name}.")


@people.command()
def identify(photos: Photos = None, camera: Camera = None, as_json: AsJson = False) -> None:
    """Name the faces in photos, or in two seconds from a camera. A stranger is "unknown", or null in JSON."""
    from mien.companion.people import enrolment, naming
    from mien.companion.people.store import People

    if not (photos or camera):
        raise MienError("give photos, or --camera 0")
    known = People.load()
    found = {str(path): naming.in_photo(known, path) for path in enrolment.photos_in(photos or [])}
    if camera:
        found[camera] = naming.at_camera(known, camera)
    if as_json:
        return typer.echo(json.dumps(found))
    for source, names in found.items():
        typer.echo(f"{source}: {', '.join(name or 'unknown' for name in names) or 'no face'}")


@people.command()
def evaluate(
    folder: Annotated[Path, typer.Argument(help="Holds a folder of photos for each person.")],
    learn: Annotated[int, typer.Option(min=1, max=10, help="Photos a person to learn from; the rest test.")] = 5,
    splits: Annotated[int, typer.Option(min=1, max=100, help="How many random splits.")] = 10,
    seed: Annotated[int, typer.Option(min=0, help="Sets the splits.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Measure recognition on a set of photos. The people whom the robot knows are left alone."""
    from mien.companion.people import evaluation

    scores = evaluation.evaluate(folder, learn, splits, seed)
    typer.echo(json.dumps(scores) if as_json else evaluation.summary(scores))


@people.command()
def watch(
    camera: Annotated[str, typer.Option(help=_CAMERA)] = "0",
    view: Annotated[float, typer.Option(min=10, max=150, help="Degrees across the camera's picture.")] = 60.0,
    duration: Annotated[float | None, typer.Option(min=0, help="Stop after this many seconds.")] = None,
    port: Port = None,
    rig: RigName = None,
    as_json: AsJson = False,
) -> None:
    """Look toward whoever is there, wear their style, and print a line whenever the company changes."""
    from dataclasses import asdict, replace

    from mien import daemon
    from mien.companion.people import presence, watcher
    from mien.settings import load_settings

    last = presence.Company(0)
    with (
        suppress(KeyboardInterrupt),
        daemon.reach(load_settings(port=port, rig=rig)) as robot,
        closing(watcher.watch(robot, camera, view_deg=view)) as watching,
    ):
        for k, company in enumerate(watching):
            if not k:  # only now is the camera known to work
                tell(f"Watching, on {robot.state()['board']}. Ctrl-C stops.")
            if company != replace(last, time_s=company.time_s, arrived=()):
                typer.echo(json.dumps(asdict(company)) if as_json else str(company))
            last = company
            if duration is not None and company.time_s >= duration:
                break


def register(app: typer.Typer) -> None:
    app.add_typer(people, name="people")
