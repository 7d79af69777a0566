"""A PulseAudio server with two null sinks: `room` is the speaker, and the monitor of `person` is the microphone."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def virtual_card() -> Iterator[dict[str, str]]:
    """Yield the variables that make it PortAudio's. The devices `room_monitor` and `person` are its other ends."""
    with tempfile.TemporaryDirectory() as folder:
        socket, alsa = Path(folder, "socket"), Path(folder, "asound.conf")
        alsa.write_text(
            "pcm.default { type asym playback.pcm { type pulse device room }"
            " capture.pcm { type pulse device person.monitor } }\n"
            "pcm.room_monitor { type pulse device room.monitor }\n"
            "pcm.person { type pulse device person }\n"
        )
        variables = {"PULSE_SERVER": f"unix:{socket}", "ALSA_CONFIG_PATH": str(alsa)}
        modules = [f"null-sink sink_name={name} rate=48000 norewinds=1" for name in ("room", "person")]
        modules.append(f"native-protocol-unix socket={socket} auth-anonymous=1")
        command = ["pulseaudio", "-n", "--exit-idle-time=-1", "--use-pid-file=no"]
        command += [f"--load=module-{module}" for module in modules]
        env = os.environ | {"HOME": folder, "XDG_RUNTIME_DIR": folder}
        with subprocess.Popen(command, env=env, stderr=subprocess.DEVNULL) as server:
            try:
                while not socket.exists() and server.poll() is None:
                    time.sleep(0.01)
                yield variables
            finally:
                server.kill()
