"""Write pins.md and wiring.svg from the firmware's pin map and the shipped rigs: `python hw/generate.py`."""

from pathlib import Path

from mien.config import read_toml
from mien.rig.schema import Rig, shipped_rigs
from mien_firmware import board

_SIGNALS = (
    (board.LINK_PINS[0], f"UART{board.LINK_UART} TX", "the computer's RX, at 3.3 V; not needed with USB"),
    (board.LINK_PINS[1], f"UART{board.LINK_UART} RX", "the computer's TX"),
    (board.POWER_ENABLE, "power enable", "the power switch, through stop contact 2; 10 kΩ to ground at the switch"),
    (board.STOP_SWITCH, "emergency stop", "stop contact 1, normally closed, to ground"),
    (board.RAIL_ADC, "rail voltage", "10 kΩ to the servo rail; 3.3 kΩ and 100 nF to ground"),
    *((pin, f"button {k}", "a push button to ground") for k, pin in enumerate(board.BUTTONS)),
    (board.CUE_LIGHT, "cue light", "330 Ω and an LED to ground"),
    (board.PCA9685_PINS[0], "PCA9685 SCL", "both chips; only with the PCA9685 driver"),
    (board.PCA9685_PINS[1], "PCA9685 SDA", "both chips; only with the PCA9685 driver"),
    (board.PCA9685_DISABLE, "PCA9685 OE", "both chips; 1 kΩ to 3.3 V"),
)
_ROW = 22


def _servo_names() -> dict[str, dict[int, str]]:
    rigs = {name: read_toml(path, Rig) for name, path in shipped_rigs().items()}
    timed = {name: rig for name, rig in rigs.items() if rig.driver == "timers"}
    return {name: {servo.channel: key for key, servo in rig.servos.items()} for name, rig in timed.items()}


def pin_table() -> str:
    rigs = _servo_names()
    lines = ["# Pins of the NUCLEO-F446RE", "", "`python hw/generate.py` writes this page from the firmware's pin map."]
    lines += ["Find each pin's place on the headers in ST's manual for the board, UM1724.", ""]
    lines += ["| Pin | Signal | Goes to |", "|---|---|---|", *(f"| {' | '.join(row)} |" for row in _SIGNALS), ""]
    lines += [f"| Channel | Pin | Timer | {' | '.join(f'`{name}`' for name in rigs)} |", "|---" * (3 + len(rigs)) + "|"]
    for channel, (pin, timer, output) in enumerate(board.SERVOS):
        names = " | ".join(servos.get(channel, "") for servos in rigs.values())
        lines.append(f"| {channel} | {pin} | {timer}.{output} | {names} |")
    return "\n".join(lines) + "\n"


def _text(x: int, y: int, words: str, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y + 4}" text-anchor="{anchor}">{words}</text>'


def _box(x: int, y: int, width: int, height: int, title: str) -> str:
    frame = f'<rect x="{x}" y="{y}" width="{width}" height="{height}" rx="4" fill="#f3f3f3" stroke="#222"/>'
    return frame + _text(x + width // 2, y + 16, title, "middle")


def _wire(path: str, colour: str = "#c60") -> str:
    return f'<path d="{path}" fill="none" stroke="{colour}" stroke-width="2"/>'


def diagram() -> str:
    top, red = 190, "#c00"
    bottom = top + _ROW * len(board.SERVOS)
    parts = [
        _wire(f"M150 56H1040V{top - 40}", red),
        _wire(f"M85 72V{bottom + 50}H1040V{bottom}M690 {bottom + 50}V{bottom}", "#222"),
        _text(100, bottom + 36, "ground: supply, servos, board and computer meet at the supply's terminal"),
        _box(20, 40, 130, 32, "5 to 6 V supply"),
        _box(190, 40, 90, 32, "main fuse"),
        _box(320, 40, 190, 32, "high-side power switch"),
        _box(780, 40, 210, 32, "branch fuses and capacitors"),
        _wire("M415 72V96"),
        _text(415, 106, f"enable, from {board.POWER_ENABLE}", "middle"),
        _wire("M645 56V96", red),
        _text(645, 106, f"divider, to {board.RAIL_ADC}", "middle"),
        _box(580, top - 40, 220, bottom - top + 40, "NUCLEO-F446RE"),
        _box(930, top - 40, 220, bottom - top + 40, "servos of the reference head"),
        _text(570, top - 20, "USB to the computer: the board's power, flashing and the link", "end"),
    ]
    for row, (pin, signal, goes_to) in enumerate(_SIGNALS):
        y = top + 16 + 2 * _ROW * row
        parts += [_wire(f"M540 {y}H580"), _text(588, y, pin), _text(532, y - 8, f"{signal}:", "end")]
        parts.append(_text(532, y + 8, goes_to, "end"))
    names = _servo_names()["reference"]
    for channel, (pin, _, _) in enumerate(board.SERVOS):
        y = top + 8 + _ROW * channel
        parts += [_text(792, y, pin, "end"), _wire(f"M800 {y}H930"), _text(938, y, f"{channel} {names[channel]}")]
    size = f'viewBox="0 0 1170 {bottom + 70}" font-family="sans-serif" font-size="12"'
    lines = [f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', '<rect width="100%" height="100%" fill="#fff"/>']
    return "\n".join([*lines, *parts, "</svg>\n"])


PAGES = {"pins.md": pin_table, "wiring.svg": diagram}

if __name__ == "__main__":
    for name, page in PAGES.items():
        Path(__file__).with_name(name).write_text(page(), encoding="utf-8")
