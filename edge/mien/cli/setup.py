"""`mien setup`."""

from pathlib import Path
from typing import Annotated

import typer

from mien.cli.options import RigName, Role, VoiceName, tell

_NONE = {"port": "virtual", "microphone": "default", "speaker": "default"}  # the answers that leave a key out
Device = Annotated[str | None, typer.Option(help="Part of a device's name, or default.")]


def _ask(what: str, options: list[str], default: str) -> str:
    print("\n".join(f"  {number}. {option}" for number, option in enumerate(options, 1)))
    while True:
        answer = str(typer.prompt(f"The {what}, by number or name", default)).strip()
        if not answer.isdecimal() or answer == default:
            return answer
        if 1 <= int(answer) <= len(options):
            return options[int(answer) - 1]


def setup(
    rig: RigName = None,
    port: Annotated[str | None, typer.Option(help="The board's serial port, auto, or virtual.")] = None,
    microphone: Device = None,
    speaker: Device = None,
    role: Role = None,
    voice: VoiceName = None,
    download: Annotated[bool, typer.Option("--download", help="Fetch the voice and Whisper, in any role.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Ask nothing: keep what is saved, or take what is found.")] = False,
) -> None:
    """Choose the rig, port, microphone and speaker, and write robot.toml."""
    from mien.audio.devices import find_device
    from mien.bringup import choices
    from mien.link.ports import usb_boards
    from mien.rig.editing import edit_servos
    from mien.rig.schema import load_rig, own_path, rig_path, shipped_rigs
    from mien.settings import load_settings, save_settings, settings_path

    saved, wanted = load_settings(), load_settings(role=role, voice=voice)
    found = usb_boards()  # a header's UART is there with or without a board
    questions = {
        "rig": (rig, list(shipped_rigs()), saved.rig),
        "port": (port, choices.ports(), saved.port or (found[0] if len(found) == 1 else None)),
        "microphone": (microphone, choices.sound_devices("input"), saved.microphone),
        "speaker": (speaker, choices.sound_devices("output"), saved.speaker),
    }
    answers: dict[str, str | None] = {}
    for key, (given, options, before) in questions.items():
        default = before or _NONE[key]
        options = list(dict.fromkeys([*options, _NONE.get(key, default)]))
        answer = given or (default if yes else _ask(key, options, default))
        if key == "rig":
            load_rig(answer)
            answer = answer if answer in shipped_rigs() else str(Path(answer).resolve())
        elif key != "port" and answer not in (_NONE[key], before):
            find_device(answer, "input" if key == "microphone" else "output")
        if answer != getattr(saved, key):
            answers[key] = None if answer == _NONE.get(key) else answer
    if voice and voice.lower().endswith(".onnx"):
        voice = str(Path(voice).resolve())
    if download or voice or wanted.role == "conversing":
        from mien.companion.conversation.voice import Voice

        Voice(wanted.voice, fetch=True)
        tell(f"The voice {wanted.voice} is on this device.")
    save_settings(answers | {key: value for key, value in {"role": role, "voice": voice}.items() if value})
    if download or wanted.role == "conversing":
        from mien.companion.conversation.downloads import whisper_folder

        tell(f"Whisper is in {whisper_folder(wanted.whisper, fetch=True)}.")
    chosen = rig_path(load_settings().rig)
    if not own_path(chosen).exists():
        edit_servos(chosen, {})  # a shipped rig is copied, so that there is a file to edit
    tell(f"The rig is {own_path(chosen)}.")
    tell(f"Saved {settings_path()}. Next: mien flash, mien doctor, mien calibrate.")


def register(app: typer.Typer) -> None:
    app.command()(setup)
