"""Speaking, listening and conversing, with real Piper, Whisper, llama.cpp and PortAudio."""

import json
import select
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from conftest import need
from mien import MienError, Robot, daemon
from mien.audio.sources import paced, silence
from mien.clock import Clock
from mien.companion.conversation.listener import Listener, Nods
from mien.companion.conversation.minds import Script, Server
from mien.companion.conversation.text import mentions, sentences, speakable
from mien.companion.conversation.voice import Voice
from mien.companion.people import enrolment, store
from mien.face.animator import Animator
from mien.face.channels import INDEX, N_POSE, opening
from mien.face.model import Model
from mien.link.buttons import fetch_edges, press
from mien.settings import Settings, load_settings
from mien_training.corpus import read_clips
from programs import find_program
from small_models import llama_server, whisper_tiny
from support import MIEN, ROOT, mien, wait_until


@pytest.fixture(scope="module")
def person():
    Voice(Settings().voice, fetch=True)
    return Voice("en_US-john-medium", fetch=True)


@contextmanager
def running(home, env, settings, *command):
    (home / "robot.toml").write_text(f'whisper = "{whisper_tiny()}"\n{settings}')
    with subprocess.Popen([*MIEN, *command], env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        try:
            assert "Listening.\n" in run.stderr
            yield run, daemon.running()
        finally:
            run.terminate()


def ask(person, env, text, device="person"):
    command = ["pacat", "-d", device, "--channels=1", f"--rate={person.rate_hz}", "--latency-msec=100"]
    subprocess.run(command, input=b"".join(person.speak(text)), env=env, check=True)


def answered(person, env, text, chat):
    """Return the next turn. Whisper tiny mishears now and then, so ask again, as a person would."""
    for _ in range(4):
        ask(person, env, text, "room")
        if select.select([chat.stdout], [], [], 12)[0]:
            return json.loads(chat.stdout.readline())
        print(f"no answer to {text!r}")
    pytest.fail("it never answered")


def shows(robot, channel, weight):
    return any(report.track[INDEX[channel]] > weight for report in robot.reports(most=50))


@contextmanager
def service(status, pieces=(), wait=None):
    """A server that misbehaves as told. Yields its address and its requests."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append((self.headers, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
            if wait:
                return wait.wait()
            self.send_response(status)
            self.end_headers()
            for piece in pieces:
                self.wfile.write(f"data: {json.dumps({'choices': [{'delta': {'content': piece}}]})}\n\n".encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()


def test_from_a_cold_start_of_the_service_to_a_spoken_answer(home, card, person, board, shared):
    clips = read_clips([shared / "data"], ["val"])
    said = next(clip for clip in clips if clip.corpus == "ravdess" and clip.emotion == "happy").samples()  # "…the door"
    pcm = (said / np.abs(said).max() * 20_000).astype("<i2").tobytes()
    recording = SimpleNamespace(rate_hz=16_000, speak=lambda _: [pcm])
    need(find_program("llama-server"), "llama-server")
    with llama_server() as server:
        settings = f'role = "conversing"\nport = "{board.port}"\nserver = "{server}"\npatience_s = 120'
        with running(home, card, settings, "run") as (run, robot):
            record = ["parec", "-d", "room.monitor", "--channels=1", "--rate=16000", "--latency-msec=100"]
            with subprocess.Popen(record, env=card, stdout=subprocess.PIPE) as room:
                try:
                    ask(recording, card, "")
                    assert max(board.history("PA8")) < 1510, "the mouth stays shut while it listens"
                    wait_until(lambda: np.frombuffer(room.stdout.read(3200), "<i2").max() > 3000, 120)
                    wait_until(lambda: max(board.history("PA8")) > 1600)
                finally:
                    room.kill()
            robot.interrupt()
            run.terminate()
            said, logged = run.communicate()
    assert (run.returncode, said) == (0, "") and "No reply" not in logged and "door" not in logged
    assert {path.name for path in home.iterdir()} == {"robot.toml", "mood.json", "run"}


def test_it_answers_to_its_name_with_feeling_and_never_to_its_own_voice(home, card, person):
    (home / "talk.toml").write_text('[[line]]\nsay = "Computer, I am so unhappy today."\nemotion = "sad"')
    settings = 'script = "talk.toml"\nwake_words = ["computer"]\nmicrophone = "room_monitor"'
    with running(home, card, settings, "chat", "--json") as (chat, robot):
        ask(person, card, "The weather is very nice.", "room")
        time.sleep(1.5)
        turn = answered(person, card, "Hello computer, how are you?", chat)
        assert "weather" not in turn["heard"] and turn["emotion"] == "sad"
        assert robot.state()["mood"]["sad"] > 0.2
        time.sleep(1)
        assert "thank" in answered(person, card, "Thank you very much, computer.", chat)["heard"].lower()


def test_a_slow_server_gives_a_thinking_face_then_an_apology_which_speech_interrupts(home, card, person):
    over = threading.Event()
    with service(200, wait=over) as (server, requests):
        settings = (
            f'server = "{server}"\npatience_s = 1.5\necho_cancelled = true\napology = "{"I am very sorry. " * 20}"'
        )
        try:
            with running(home, card, settings, "chat", "--json") as (chat, robot):
                ask(person, card, "What is the capital of France?")
                wait_until(lambda: shows(robot, "eyeLookUpLeft", 0.55))
                wait_until(lambda: shows(robot, "jawOpen", 0.15), 120)
                ask(person, card, "Please stop talking now.")
                wait_until(lambda: len(requests) > 1)
                assert json.loads(chat.stdout.readline())["said"].startswith("I am very sorry")
        finally:
            over.set()
    assert "You feel" in requests[0][1]["messages"][-1]["content"]


def test_the_server_gets_the_key_and_errors_never_show_it(monkeypatch):
    monkeypatch.setenv("MIEN_API_KEY", "secret")
    with service(200, ["<th", "ink>Hm. ", "</think>", "[sad] Oh", " no."]) as (server, requests):
        mind = Server(Settings(server=server))
        assert ["".join(mind.reply("hi", "With you: Ada.")) for _ in range(2)] == ["[sad] Oh no."] * 2
    assert requests[0][0]["Authorization"] == "Bearer secret" and len(requests[1][1]["messages"]) == 4
    with service(401, ["secret"]) as (server, _), pytest.raises(MienError, match=r"^(?!.*secret).*401"):
        list(Server(Settings(server=server)).reply("hi", ""))
    with pytest.raises(MienError, match=r"^(?!.*secret).*MIEN_API_KEY"):
        load_settings(server="http://me:secret@127.0.0.1")


def test_text_is_cut_and_cleaned_for_a_voice():
    text = "Well now, that is a question, I think. Dr. Lee has 3.5 cats, yes! 你好。再见"
    cut = ["Well now, that is a question,", "I think.", "Dr. Lee has 3.5 cats, yes!", "你好。", "再见"]
    assert list(sentences(text)) == list(sentences([text])) == cut
    assert (speakable("[happy] **Hi** 😀"), speakable("...")) == ("Hi", "")
    assert mentions("Hey, ROBOT!", ["hey robot"]) and mentions("小明你好", ["小明"]) and not mentions("this", ["hi"])


def test_a_script_matches_words_or_goes_in_order(tmp_path):
    (tmp_path / "s.toml").write_text('line = [{say = "A"}, {say = "B"}, {heard = ["bye"], say = "C", emotion = "joy"}]')
    script = Script(tmp_path / "s.toml")
    assert [next(script.reply(words, "")) for words in ("x", "Bye!", "x")] == ["[calm] A", "[happy] C", "[calm] B"]


def test_say_speaks_text_and_pipes_and_names_what_is_missing(card, person, speech):
    assert mien("say", "--text", "Hi. Bye.", env=card).returncode == 0
    assert mien("say", "-", input=(speech[:8000] * 3e4).astype("<i2").tobytes(), text=False, env=card).returncode == 0
    assert "input is empty" in mien("say", "-", input="", env=card).stderr
    assert "mien setup" in mien("say", "--text", "Hi", "--voice", "en_US-absent-low").stderr


def test_a_listener_keeps_its_mouth_shut_nods_in_a_pause_and_is_otherwise_still(speech):
    animator, nods = Animator(Model()), Nods()
    animator.is_listening, animator.hears_emotion = True, False
    track = animator.step(np.r_[speech, np.zeros(24_000, np.float32)])
    moving = np.flatnonzero(np.ptp(track[:, :N_POSE], axis=0) > 0.02)
    assert opening(track).max() == 0 and set(moving) == {INDEX["eyeBlinkLeft"], INDEX["eyeBlinkRight"]}
    nods(track)
    assert np.ptp(track[:40, INDEX["headPitch"]]) < 0.01 < 0.08 < np.ptp(track[-90:, INDEX["headPitch"]])


def test_it_sleeps_in_silence_and_speech_wakes_it_but_not_when_muted_or_stopped(speech):
    talking = threading.Event()

    def room():
        while True:
            yield from paced([speech[:32_000] if talking.is_set() else np.zeros(3200, np.float32)], Clock())

    listener = Listener(room, sleep_after_s=0.5)
    with Robot(listener=listener) as robot:
        listener.open()
        wait_until(lambda: robot.state()["board_state"] == "off")
        robot.mute()
        talking.set()
        time.sleep(1.5)
        assert not robot.state()["awake"] and not robot.hear()[1].samples.any() and Listener(room).is_muted
        robot.mute(False)
        wait_until(lambda: robot.state()["board_state"] == "live")
        talking.clear()
        wait_until(lambda: not robot.state()["awake"])
        robot.stop()
        talking.set()
        time.sleep(1.5)
        assert not robot.state()["awake"]


def test_a_button_interrupts_and_a_game_still_sees_the_press(speech, tmp_path):
    soundfile.write(tmp_path / "long.wav", np.tile(speech, 6), 16_000)
    with Robot(listener=Listener(lambda: silence(Clock()))) as robot:
        threading.Thread(
            target=lambda: (wait_until(lambda: shows(robot, "jawOpen", 0.1)), robot.call(press, 0))
        ).start()
        assert robot.say(tmp_path / "long.wav", aloud=False) is False
        assert [edge.down for edge in robot.call(fetch_edges)] == [True]


def test_setup_fetches_the_voice_and_saves_the_role(home, no_sound_card):
    (home / "robot.toml").write_text(f'whisper = "{whisper_tiny()}"\n')
    done = mien("setup", "--yes", "--role", "conversing", "--voice", "en_US-john-medium", env=no_sound_card)
    assert done.returncode == 0, done.stderr
    assert (load_settings().role, load_settings().voice) == ("conversing", "en_US-john-medium")
    assert "'puppet'" in mien("setup", "--yes", "--role", "butler", env=no_sound_card).stderr


def test_the_models_load_and_run_without_a_socket(person):
    script = f"""
import sys
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and sys.exit(event))
from mien.companion.conversation.conversation import Conversation
from mien.settings import Settings
Conversation(None, Settings(whisper={str(whisper_tiny())!r}))
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_it_greets_someone_it_knows_by_name(home, card, person, shared):
    video = min((shared / "data/samples/video").iterdir())
    store.add("Ann", enrolment.from_camera(str(video)))
    with running(home, card, f'camera = "{video}"', "chat") as (chat, _):
        assert chat.stdout.readline() == "mien: [happy] Hello, Ann!\n"


def test_a_stream_that_runs_dry_is_played_whole_and_an_interruption_ends_one_that_waits(card):
    script = """
import threading, time
import numpy as np
from mien import Robot
from speaking import Witness

def tones():
    for wait_s in (0.6, 0, 0.6):
        yield (8000 * np.sin(np.arange(4800) / 3)).astype("<i2").tobytes()
        time.sleep(wait_s)

def waiting():
    threading.Timer(0.2, robot.interrupt).start()
    while True:
        yield time.sleep(0.02) or b""

with Robot() as robot:
    witness = Witness(robot)
    assert robot.stream(tones()) and not robot.stream(waiting())
    witness.close()
print(np.square(witness.sound()[0]).sum() / ((8000 / 32768) ** 2 / 2) / 16_000)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], env=card, cwd=ROOT / "benchmarks", capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 0, done.stderr
    assert float(done.stdout) == pytest.approx(0.9, abs=0.1)
