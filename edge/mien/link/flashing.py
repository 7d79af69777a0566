"""Putting the firmware on a board, through its USB cable."""

import ast
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import mien_firmware
from mien import daemon
from mien.clock import Clock
from mien.errors import MienError
from mien.files import KIB, MIB, within
from mien.link.connection import Connection
from mien.link.ports import SerialPort, find_port
from mien_firmware import nucleo_f446re
from mien_firmware import protocol as p

if TYPE_CHECKING:
    from mien.loop import Loop

SOURCE = Path(mien_firmware.__file__).parent
_PACKAGE = SOURCE.name
_HOST_ONLY = ("hosted", "interfaces")
_PIN_MAP_NAMES = [name for name in vars(nucleo_f446re) if name.isupper() and not name.endswith("_PINS")]
_MPY_VERSION = 0x306  # 6.3, as `sys.implementation._mpy` has it
# By the number in `sys.implementation._mpy`. The second is MicroPython's unix port, on which the tests run.
_ARCHITECTURES = {2: "x64", 4: "armv6m", 5: "armv7m", 6: "armv7em", 7: "armv7emsp", 8: "armv7emdp"}
_KNOCK_S = 10
_LEND_S = 60


def compiled(architecture: str, pin_map: Path | None = None) -> dict[str, bytes]:
    """Return the board's files by name, in the order in which to write them."""
    sources = {path.stem: path for path in sorted(SOURCE.glob("*.py")) if path.stem not in _HOST_ONLY}
    if pin_map:
        sources["board"] = pin_map
    files = {}
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "out.mpy")
        for name, path in sources.items():
            command = [sys.executable, "-m", "mpy_cross", f"-march={architecture}", "-s", f"{name}.py", "-o", str(out)]
            out.unlink(missing_ok=True)
            result = subprocess.run([*command, str(path.resolve())], capture_output=True, text=True)
            if not out.exists():
                raise MienError(f"{path}: mpy-cross: {' '.join(result.stderr.split()[-20:])}")
            files[f"{_PACKAGE}/{name}.mpy"] = out.read_bytes()
    return files | {name: (SOURCE / "root" / name).read_bytes() for name in ("boot.py", "main.py")}


def check_pin_map(path: Path) -> None:
    try:
        nodes = ast.walk(ast.parse(within(path, 256 * KIB).read_bytes()))
    except (SyntaxError, ValueError) as error:
        raise MienError(f"{path}: not Python: {error}") from error
    names = {node.id for node in nodes if isinstance(node, ast.Name)}
    if missing := [name for name in _PIN_MAP_NAMES if name not in names]:
        raise MienError(f"{path}: a pin map must also set {', '.join(missing)}")


def check_image(image: Path) -> None:
    # A raw image would need an address, and this board's comes in two parts with the files between them.
    with within(image, 16 * MIB).open("rb") as file:
        if file.read(1) != b":":
            raise MienError(f"{image}: not an Intel HEX file; take the board's .hex from micropython.org/download")
    if not shutil.which("st-flash"):
        raise MienError("writing MicroPython needs st-flash: sudo apt install stlink-tools")


def write_micropython(image: Path) -> None:
    command = ["st-flash", "--connect-under-reset", "--reset", "--format", "ihex", "write", str(image.resolve())]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode:
        raise MienError(f"st-flash: {result.stdout.strip().rpartition(chr(10))[2]}; is the board's USB cable in?")


def _lend(loop: "Loop", pid: int | None) -> bool:
    """Return whether the daemon has let go of its port."""
    loop.link.borrower = pid
    return loop.link.connection.status is None and not loop.link.connection.is_open


@contextmanager
def borrowed_port() -> Iterator[None]:
    """Have a running daemon park the head and leave the board alone meanwhile."""
    robot, deadline_s = daemon.running(), time.monotonic() + _LEND_S
    try:
        while robot and not robot.call(_lend, os.getpid()):
            if time.monotonic() > deadline_s:
                raise MienError("the running mien does not let go of the board; stop it first")
            time.sleep(0.05)
        yield
    finally:
        with suppress(MienError):
            if robot:
                robot.call(_lend, None)


def _prompts(port_name: str, seconds: float) -> bool:
    """Knock until the REPL answers. Ctrl-B leaves the raw REPL, where a flash that was cut short leaves a board."""
    heard, deadline_s = b"", time.monotonic() + seconds
    with closing(SerialPort(port_name, p.CONSOLE_BAUD)) as port:
        while b">>> " not in heard and time.monotonic() < deadline_s:
            port.write(2 * p.KNOCK + b"\x02")
            time.sleep(0.05)
            heard = heard[-4:] + port.read(0)
        while b">>> " in heard and port.read(0.2) and time.monotonic() < deadline_s + 1:
            pass  # the answers to the other knocks
    return b">>> " in heard


def _reach_repl(port_name: str) -> None:
    deadline_s = time.monotonic() + _KNOCK_S
    found = _prompts(port_name, 0.5)
    while not found and time.monotonic() < deadline_s:
        with closing(SerialPort(port_name)) as port:
            connection = Connection(port, Clock())
            while connection.exchange(p.PARK, timeout_s=0.1) and connection.status:
                if connection.status.state != p.PARKING:
                    break
                time.sleep(0.02)
            connection.exchange(p.RESET)  # a running firmware restarts, and pauses for the knock
        found = _prompts(port_name, 2)
    if not found:
        raise MienError(
            f"{port_name}: MicroPython does not answer; flash through the board's USB cable, and press its reset "
            "button meanwhile, or on a new board add --micropython IMAGE.hex"
        )


def _install(repl: Any, pin_map: Path | None) -> int:
    repl.exec("import os, sys")
    mpy = repl.eval("getattr(sys.implementation, '_mpy', 0)")
    if mpy & 0x3FF != _MPY_VERSION or mpy >> 10 & 15 not in _ARCHITECTURES:
        raise MienError("the board's MicroPython cannot load this firmware; add --micropython IMAGE.hex, 1.28 or newer")
    files = compiled(_ARCHITECTURES[mpy >> 10 & 15], pin_map)

    def sync() -> None:
        repl.exec("hasattr(os, 'sync') and os.sync()")  # the files are cached for 5 s

    # main.py goes first and comes back last, so a board with half of a firmware starts none of it.
    for name in ("main.py", "boot.py"):
        if repl.fs_exists(name):
            repl.fs_rmfile(name)
    sync()
    if not repl.fs_exists(_PACKAGE):
        repl.fs_mkdir(_PACKAGE)
    for entry in repl.fs_listdir(_PACKAGE):  # an old .py would be loaded in place of a new .mpy
        if not repl.fs_isdir(f"{_PACKAGE}/{entry.name}"):
            repl.fs_rmfile(f"{_PACKAGE}/{entry.name}")
    for name, content in files.items():
        repl.fs_writefile("next.tmp", content)
        if repl.fs_readfile("next.tmp") != content:
            raise MienError(f"{name} was damaged on its way to the board; run mien flash again")
        repl.exec(f"os.rename('next.tmp', {name!r})")
    sync()
    repl.exec_raw_no_follow("import machine; machine.reset()")
    return sum(map(len, files.values()))


def flash(port_name: str, image: Path | None, pin_map: Path | None, tell: Callable[[str], None]) -> None:
    from mpremote.transport import TransportError
    from mpremote.transport_serial import SerialTransport

    if image:
        check_image(image)
    if pin_map:
        check_pin_map(pin_map)
    port_name = find_port(port_name)
    with borrowed_port():
        if image:
            tell("Writing MicroPython.")
            write_micropython(image)
        _reach_repl(port_name)
        tell(f"Copying the firmware to {port_name}.")
        try:
            repl = SerialTransport(port_name, p.CONSOLE_BAUD, timeout=10)
            with closing(repl.serial):
                repl.enter_raw_repl(soft_reset=False)
                size = _install(repl, pin_map)
        except (TransportError, OSError) as error:
            cause = str(error).strip().rpartition("\n")[2]
            raise MienError(f"{port_name}: the copy failed ({cause}); run mien flash again") from error
        with closing(SerialPort(port_name)) as port:
            Connection(port, Clock()).greet()
        tell(f"Copied and verified {size / 1024:.1f} KiB. The firmware answers, with protocol {p.VERSION}.")
