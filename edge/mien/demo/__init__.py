"""The demo's clip. It is synthetic: Piper's en_US-ljspeech-medium voice, from the public-domain LJ Speech."""

from pathlib import Path

CLIP = Path(__file__).with_name("hello.ogg")
TEXT = (
    "Hello, my name is Mien. I move my lips to match my voice. "
    "Watch them pop on paper boats, and go round for two blue moons. Maybe you will build me a body!"
)
