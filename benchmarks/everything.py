"""Time every feature through every interface. It needs what the tests need, and an idle computer."""

import argparse
import logging
import os
import subprocess
import sys
import tempfile
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as the command sets it, before numpy loads

import headline
import interfaces
from mien import machine
from stage import write_speech
from virtual_card import VirtualCard

PARTS = ("cpu", "live", "start", "interfaces", "rigs", "features")
FEATURES = ("studio", "speaking", "conversation", "mood", "taste", "games", "nirs")


def features(faces: list[str] | None) -> None:
    scripts = [[name] for name in FEATURES] + (
        [["people", "cost", *faces], ["people", "beside", faces[1]]] if faces else []
    )
    for name, *arguments in scripts:
        print(f"\n### {name}", flush=True)
        subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py"), *arguments], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=f"some of: {', '.join(PARTS)}")
    parser.add_argument("--speech", type=Path, help="a folder of recordings, in place of espeak-ng's voices")
    parser.add_argument("--faces", nargs=2, metavar=("ORL", "VIDEO"), help="for timing face recognition")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no part is called {min(unknown)}")
    logging.getLogger("mien").setLevel(logging.ERROR)
    print(machine.describe())
    with tempfile.TemporaryDirectory() as folder:
        os.environ["MIEN_HOME"] = folder  # never a real robot's
        recordings = sorted(options.speech.iterdir()) if options.speech else []
        sounds = [
            write_speech(Path(folder, f"{name}.wav"), seconds, recordings)
            for name, seconds in (("1 s", 1), ("1 min", 60), ("1 h", 3600))
        ]

        def through_interfaces() -> None:
            interfaces.lengths(sounds)
            with VirtualCard() as card:
                os.environ.update(card.variables)  # for the robot in this process
                interfaces.speaking(sounds)

        parts = {
            "cpu": lambda: headline.cpu(sounds[1]),
            "live": lambda: headline.live(sounds[2]),
            "start": headline.start,
            "interfaces": through_interfaces,
            "rigs": lambda: interfaces.rigs(sounds[1]),
            "features": lambda: features(options.faces),
        }
        for name in options.parts:
            print(f"\n## {name}", flush=True)
            parts[name]()


if __name__ == "__main__":
    main()
