"""Feed the firmware random, corrupt, cut and well-formed but senseless frames, and check every pulse that it sets."""

import random
import sys

from mien_firmware import protocol as p
from mien_firmware.controller import Controller, Wire

COUNT, SPEED_US_PER_S = 25, 5000
bits = random.getrandbits
counts = {"frames": 0, "pulses": 0, "good_poses_taken": 0} | {f"state{state}": 0 for state in range(5)}


class Pins:
    is_simulated, powered = True, False
    now_ms = 0

    def __init__(self):
        self.last = [(0, 0)] * 32
        self.outputs = [lambda pulse_us, k=k: self.set_pulse(k, pulse_us) for k in range(32)]

    def set_pulse(self, channel, pulse_us):
        if pulse_us:
            was_us, then_ms = self.last[channel]
            assert self.powered and channel < COUNT and 1000 + channel <= pulse_us <= 2000 - channel
            assert not was_us or abs(pulse_us - was_us) <= SPEED_US_PER_S * (self.now_ms - then_ms) // 1000
            counts["pulses"] += 1
        self.last[channel] = pulse_us, self.now_ms

    def power_on(self):
        self.powered = True

    def off(self):
        self.powered, self.last = False, [(0, 0)] * 32

    def driver(self, clocks_khz):
        return self

    def nothing(self, *_):
        return 0

    stop_is_pressed = rail = ticks_us = set_cue = button_is_down = watch_buttons = nothing


def frame(kind, words):
    for k, word in enumerate(words):
        encoder.words[k] = word
    return encoder.buffer[: encoder.frame(kind, bits(8), len(words))]


def send(data):
    controller.receive(wire, data, len(data))


def tick(elapsed_ms):
    pins.now_ms += elapsed_ms
    safety.tick(elapsed_ms)


def arm():
    """Start as a host would. No other frames here carry limits that the board may take together with their check."""
    send(frame(p.CLEAR, []))
    check = 0
    for slot in range(COUNT):
        words = [slot, slot, 1000 + slot, 2000 - slot, 1500, SPEED_US_PER_S, 0]
        send(frame(p.LIMITS, words))
        for word in words:
            check = p.checked(check, word)
    send(frame(p.ARM, [check, 0, 0, 0, 0, 0]))
    assert safety.state == p.ARMING


random.seed(1)
pins, encoder = Pins(), p.Encoder()
controller, wire = Controller(pins), Wire(lambda buffer, length: None)
safety = controller.safety
noise = bytes(bits(8) for _ in range(0x4000 + 512))
poses = [frame(p.POSE, [bits(16) if k & 1 else 900 + bits(10) for _ in range(COUNT)]) for k in range(64)]
for n in range(int(sys.argv[1])):
    way, data = bits(7), poses[bits(6)]
    if way < 40:
        start = bits(14)
        data = noise[start : start + bits(9 if way < 4 else 6)]
    elif way < 80:
        data = data[bits(5) :] if way & 1 else data[: bits(5)]
    elif way < 124:
        data = bytearray(data)
        for _ in range(1 + way % 3):
            data[bits(8) % len(data)] ^= 1 + bits(8) % 255
    else:
        kind = bits(4) if bits(6) == 0 else bits(8) | 16 if way == 124 else (p.LIMITS, p.ARM, p.POSE)[way % 3]
        data = frame(kind, [bits(16) for _ in range(bits(8) % (p.MAX_WORDS + 1))])
    send(data)
    counts["frames"] += 1
    if n % 32 == 0:
        was_live = safety.state == p.LIVE
        tick(20)
        counts[f"state{safety.state}"] += 1
        if safety.state in (p.OFF, p.STOPPED):
            arm()
        wanted_us = safety.pulses_us[0] + (-1 if safety.pulses_us[0] > 1500 else 1)
        if was_live and safety.state == p.LIVE:
            send(frame(p.POSE, [wanted_us] + [1100 + bits(10)] * (COUNT - 1)))
            assert safety.pulses_us[0] == wanted_us, "the good frame after a bad one was not taken"
            counts["good_poses_taken"] += 1
        else:
            send(poses[0])
for name, count in counts.items():
    print(name, count)
