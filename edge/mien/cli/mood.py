"""`mien mood`."""

from pathlib import Path
from typing import Annotated

import typer

from mien.cli.options import tell
from mien.errors import MienError
from mien.extras import workstation

mood = typer.Typer(help="Personalities: list them, plot them, and make one from a survey.", no_args_is_help=True)


@mood.command("list")
def list_personalities() -> None:
    """Name the shipped personalities, and their files for you to copy."""
    from mien.mood.personality import SHIPPED, load_personality

    for name, path in SHIPPED.items():
        personality = load_personality(name)
        print(f"{name} ({personality.model}, {personality.source}): {personality.about}\n  {path}")


@mood.command()
def simulate(
    out: Annotated[Path, typer.Option(help="The picture: .png, .svg or .pdf.")] = Path("mood.png"),
    model: Annotated[str | None, typer.Option(help="markov, lattice, self-organising or questionnaire.")] = None,
    personality: Annotated[str | None, typer.Option(help="A personality file, or a shipped one's name.")] = None,
    script: Annotated[Path | None, typer.Option(help="A CSV of time, emotion, strength and duration.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="Sets the models' chances.")] = 0,
) -> None:
    """Plot the papers' experiments, or how personalities take a script of stimuli."""
    from mien.mood.personality import MODELS, SHIPPED, load_personality
    from mien.mood.script import EXAMPLE, read_script

    if model not in (None, *MODELS):
        raise MienError(f"no model is called {model!r}; there are {', '.join(MODELS)}")
    if out.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise MienError(f"{out}: the picture's name must end in .png, .svg or .pdf")
    loaded = {Path(name).stem: load_personality(name) for name in ([personality] if personality else SHIPPED)}
    if not (chosen := {name: one for name, one in loaded.items() if model in (None, one.model)}):
        raise MienError(f"{personality}: its model is not {model}")
    cues = read_script(script) if script else EXAMPLE
    plots = workstation("mien_training.mood.plots", "study")
    plots.save(out, chosen, cues, seed, experiments=not (script or personality))
    print(f"Saved {out}.")


@mood.command()
def survey(
    out: Annotated[Path, typer.Option(help="The CSV that gains a row of answers.")] = Path("answers.csv"),
    person: Annotated[str, typer.Option(help="A name for the row.")] = "",
    questions: Annotated[bool, typer.Option("--questions", help="Only print the questions, for a form.")] = False,
) -> None:
    """Ask one person the questionnaire."""
    from mien.mood.questionnaire import SIX
    from mien.mood.survey import CHOICES, QUESTIONS, AnswerFile, emotion_in

    if questions:
        return print(*(question.text for question in QUESTIONS), f"Choices: {', '.join(SIX)}", sep="\n")
    file = AnswerFile(out)
    answers: list[str] = []
    tell("Answer with a number or a word. An empty line skips a question.")
    try:
        while len(answers) < len(QUESTIONS):
            answer = input(f"\n{QUESTIONS[len(answers)].text}\n{CHOICES}\n> ").strip()
            if (emotion := emotion_in(answer)) is not None or not answer:
                answers.append("" if emotion is None else SIX[emotion])
            else:
                tell("That is not one of the six.")
    except (EOFError, KeyboardInterrupt):
        tell("")
    if not any(answers):
        raise MienError("no question was answered, so nothing was saved")
    file.add(person, answers)
    print(f"Added {sum(map(bool, answers))} answers to {out}.")


@mood.command()
def fit(
    answers: Annotated[Path, typer.Argument(help="A CSV of people's answers.")],
    out: Annotated[Path | None, typer.Option(help="The personality file. With none, beside the answers.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the personality file if it exists.")] = False,
) -> None:
    """Turn answers to the questionnaire into a personality, with 95% confidence intervals."""
    from mien.mood.survey import read_counts

    out = out or answers.with_suffix(".toml")
    if out.exists() and (not force or out.samefile(answers)):
        raise MienError(f"{out}: exists; give another --out" + ("" if force else ", or --force"))
    counts = read_counts(answers)
    estimate = workstation("mien_training.mood.fit", "study").estimate(counts)
    estimate.save(out)
    print(estimate.table())
    print(f"Saved {out}. To use it, name it as the personality in robot.toml.")


def register(app: typer.Typer) -> None:
    app.add_typer(mood, name="mood")
