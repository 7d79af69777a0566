"""A PulseAudio server with two null sinks: `room` is the speaker, and the monitor of `person` is the microphone."""

import os
import subprocess
import tempfile
import time
from pathlib import Path


class VirtualCard:
    """`variables` make it PortAudio's. The devices `room_monitor` and `person` are its other ends."""

    def __enter__(self) -> "VirtualCard":
        self._folder = tempfile.TemporaryDirectory()
        self._socket, alsa = Path(self._folder.name, "socket"), Path(self._folder.name, "asound.conf")
        alsa.write_text(
            "pcm.default { type asym playback.pcm { type pulse device room }"
            " capture.pcm { type pulse device person.monitor } }\n"
            "pcm.room_monitor { type pulse device room.monitor }\n"
            "pcm.person { type pulse device person }\n"
        )
        self.variables = {"PULSE_SERVER": f"unix:{self._socket}", "ALSA_CONFIG_PATH": str(alsa)}
        self.plug()
        return self

    def __exit__(self, *_: object) -> None:
        self.unplug()
        self._folder.cleanup()

    def plug(self) -> None:
        modules = [f"null-sink sink_name={name} rate=48000 norewinds=1" for name in ("room", "person")]
        modules.append(f"native-protocol-unix socket={self._socket} auth-anonymous=1")
        command = ["pulseaudio", "-n", "--exit-idle-time=-1", "--use-pid-file=no"]
        command += [f"--load=module-{module}" for module in modules]
        env = os.environ | {"HOME": self._folder.name, "XDG_RUNTIME_DIR": self._folder.name}
        self._server = subprocess.Popen(command, env=env, stderr=subprocess.DEVNULL)
        while not self._socket.exists() and self._server.poll() is None:
            time.sleep(0.01)

    def unplug(self) -> None:
        self._server.kill()
        self._server.wait()
        self._socket.unlink(missing_ok=True)

    def speak(self, sound: Path) -> subprocess.Popen[bytes]:
        """Start playing a file to the microphone."""
        command = ["paplay", "--device=person", "--latency-msec=100", str(sound)]
        return subprocess.Popen(command, env=os.environ | self.variables, stderr=subprocess.DEVNULL)
