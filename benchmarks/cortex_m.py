"""Count the Cortex-M instructions of a frame, with the compiled firmware on MicroPython's QEMU port.

    python benchmarks/cortex_m.py MICROPYTHON_SOURCE BUILD_FOLDER

It needs make, gcc-arm-none-eabi, libnewlib-arm-none-eabi and qemu-system-arm, and builds MicroPython once. The port is
32-bit, as the board is, so this also shows that nothing allocates while the clocks pass 2**30.
"""

import argparse
import subprocess
from array import array
from collections.abc import Sequence
from pathlib import Path

from mien.link.flashing import compiled
from mien.link.messages import arming
from mien.rig.schema import load_rig
from mien_firmware import protocol as p

_LIMIT = 100_000

# The pins' C functions are played by built-ins or, at more cost than the real ones, by Python.
_BOARD = """
import gc, io, machine as qemu, sys, uctypes, vfs
class File(io.IOBase):
    def __init__(self, data): self.readinto = io.BytesIO(data).readinto
    def ioctl(self, request, argument): return 0 if request == 4 else -1
class Files:
    def mount(self, *_): pass
    def stat(self, path):
        if path == '/mien_firmware': return (0x4000,) + (0,) * 9
        if path[1:] in files: return (0x8000,) + (0,) * 9
        raise OSError(2)
    def open(self, path, mode): return File(files[path[1:]])
vfs.mount(Files(), '/flash')
sys.path.append('/flash')
now_ms, waiting = (1 << 30) - 1500, b''
class Part:
    IN = OUT_PP = PULL_UP = IRQ_RISING = IRQ_FALLING = PWM = 0
    def __init__(self, *_, **__): self.value, self.pulse_width, self.feed, self.write = int, abs, int, discard
    def init(self, *_, **__): return Part()
    channel = irq = init
    def source_freq(self): return 84000000
    def read(self): return 1600
    def any(self): return 0
def discard(buffer, length): pass
class Bus(Part):
    def __init__(self, *_, **__): self.writeto_mem = lambda address, register, data: None
class Wire(Part):
    def any(self): return len(waiting)
    def readinto(self, buffer, count): return source.readinto(buffer, count)
class fakes:
    Pin = Timer = ADC = WDT = Part
    I2C = Bus
    disable_irq, enable_irq, sleep_ms = int, abs, abs
    def ticks_diff(now, then): return (now - then) & 0x3fffffff
    def ticks_ms(): return now_ms
    def ticks_us(): return (1 << 30) - 1
sys.modules['pyb'] = sys.modules['machine'] = sys.modules['utime'] = fakes
gc.collect(); before = gc.mem_alloc()
from mien_firmware.loop import BoardPins, Loop
loop = Loop(BoardPins(), [Wire(), Part()])
gc.collect(); print('heap_bytes', gc.mem_alloc() - before)
source = io.BytesIO(bytes(256))
counter = uctypes.struct(0x40028018, {'low': uctypes.UINT16})
def step(data, elapsed_ms):
    global now_ms, waiting
    now_ms = now_ms + elapsed_ms if now_ms <= 0x3fffffff - elapsed_ms else elapsed_ms - (0x3fffffff - now_ms) - 1
    waiting = data
    source.seek(0); source.write(data); source.seek(0)
    start = counter.low
    loop.step()
    return 40 * ((counter.low - start) & 0xffff)  # a tick of 25 MHz, with one instruction a nanosecond
def run():
    frame = idle = 0
    for data in arming: step(data, 1)
    for k in range(200):
        idle = step(b'', 19)
        cost = step(poses[k & 1], 1)
        if k > 100: frame = max(frame, cost)
    assert loop.controller.safety.state == 2 and now_ms < 10000
    loop.lock_heap(False)
    print('frame_instructions', frame); print('idle_pass_instructions', idle)
try: run()
finally: loop.lock_heap(False)
"""


def _frame(kind: int, words: Sequence[int]) -> bytes:
    encoder = p.Encoder()
    encoder.words[: len(words)] = array("H", words)
    return bytes(encoder.buffer[: encoder.frame(kind, 0, len(words))])


def count(image: Path, driver: str) -> dict[str, int]:
    """Run the reference head with all 25 servos moving in every frame."""
    rig = load_rig().model_copy(update={"power_switch": False, "driver": driver})
    poses = [_frame(p.POSE, [pulse_us] * len(rig.servos)) for pulse_us in (500, 2500)]
    programs = [
        f"files = {{}}; poses = {poses!r}; arming = {[_frame(*message) for message in arming(rig)]!r}",
        *(f"files[{name!r}] = {content!r}" for name, content in compiled("armv7m").items()),
        _BOARD,
        "qemu.reset()",
    ]
    command = ["qemu-system-arm", "-machine", "mps2-an385", "-display", "none", "-monitor", "none", "-semihosting"]
    command += ["-serial", "stdio", "-icount", "shift=0", "-kernel", str(image)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as qemu:
        try:
            assert qemu.stdout
            qemu.stdout.readline()  # its banner: what is sent sooner is lost
            output, _ = qemu.communicate(("\x01" + "\x04".join(programs) + "\x04").encode(), timeout=30)
        finally:
            qemu.kill()
    text = output.decode().replace("OK", "\n")
    if "idle_pass_instructions" not in text:
        raise SystemExit(text)
    return {words[0]: int(words[1]) for words in map(str.split, text.splitlines()) if words and "_" in words[0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", type=Path)
    parser.add_argument("build", type=Path)
    given = parser.parse_args()
    image = given.build.resolve() / "firmware.elf"
    if not image.exists():
        make = ["make", "-C", given.source / "ports/qemu", "BOARD=MPS2_AN385", "FROZEN_MANIFEST="]
        subprocess.run([*make, f"BUILD={image.parent}"], check=True, stdout=subprocess.DEVNULL)
    for driver in ("timers", "pca9685"):
        figures = count(image, driver)
        print(driver, figures)
        if figures["frame_instructions"] >= _LIMIT:
            raise SystemExit(f"a frame must take under {_LIMIT} instructions")


if __name__ == "__main__":
    main()
