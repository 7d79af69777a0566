"""Each stage's delay in `mien chat`, on a virtual sound card: python benchmarks/conversation.py [TURNS]

Questions spoken by a second Piper voice are played to the microphone, and the speaker is recorded. It needs
llama-server. Figures are medians in milliseconds.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from mien import daemon
from mien.companion.conversation.voice import Voice
from small_models import llama_server, whisper_tiny
from speaking import Witness
from virtual_card import VirtualCard

QUESTIONS = ("Hello, how are you today?", "What is the capital of France?", "I feel tired.", "Do you like music?")


def main(n_turns: int) -> None:
    person, turns = Voice("en_US-john-medium", fetch=True), []
    Voice("en_US-ljspeech-medium", fetch=True)
    play = ["pacat", "-d", "person", "--channels=1", f"--rate={person.rate_hz}", "--latency-msec=50"]
    with VirtualCard() as card, llama_server() as server, tempfile.TemporaryDirectory() as home:
        os.environ.update(card.variables, MIEN_HOME=home)
        Path(home, "robot.toml").write_text(f'whisper = "{whisper_tiny()}"\nserver = "{server}"\n')
        command = [sys.executable, "-m", "mien", "chat", "--json"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as chat:
            try:
                assert chat.stdout and chat.stderr and "Listening.\n" in chat.stderr
                robot = daemon.running()
                assert robot
                with closing(Witness(robot)) as witness:
                    for question in islice(cycle(QUESTIONS), n_turns):
                        subprocess.run(play, input=b"".join(person.speak(question)), check=True)
                        turns.append(json.loads(chat.stdout.readline()))
                        print(*(turns[-1][key] for key in ("heard", "emotion", "said")), sep=" | ", file=sys.stderr)
                        time.sleep(0.6)
            finally:
                chat.terminate()
    samples, heard_s = witness.sound()
    sounding_s = heard_s[np.abs(samples) > 1e-3]
    at = {
        stage: np.array([turn["times_s"][stage] for turn in turns])
        for stage in ("speech", "wait", "whisper", "asked", "model", "piper")
    }
    sound_s = sounding_s[np.searchsorted(sounding_s, at["speech"])]
    stages = {
        "end_of_speech_wait": at["wait"] - at["speech"],
        "whisper_after_the_wait": at["whisper"] - at["wait"],
        "model_to_first_sentence": at["model"] - at["asked"],
        "piper": at["piper"] - at["model"],
        "mien": (own_s := sound_s - at["piper"] + at["asked"] - at["whisper"]),
        "total": sound_s - at["speech"],
    }
    found = {name: np.median(seconds) for name, seconds in stages.items()}
    found |= {"mien_worst": own_s.max(), "loop_p99": np.percentile([frame[3] for frame in witness.frames], 99)}
    print(json.dumps({name: round(1000 * seconds) for name, seconds in found.items()}))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 12)
