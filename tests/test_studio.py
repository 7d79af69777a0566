"""The studio's API and its guards, against a real `mien studio`."""

import asyncio
import json
import shutil
import socket
import ssl
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import httpx
import numpy as np
import pytest
import soundfile
from fastapi.testclient import TestClient
from starlette.websockets import WebSocketDisconnect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from conftest import need
from mien import Robot, daemon
from mien.demo import CLIP
from mien.studio.door import Door
from mien.studio.feed import Feed
from mien.studio.guard import MAX_BODY_BYTES, MAX_UPLOAD_BYTES
from mien.studio.server import make_app
from studio_support import studio
from support import MIEN, mien, wait_until

TOKEN = "a-token-of-some-length"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, ExitStack() as stack:
        patch.setenv("MIEN_HOME", str(tmp_path_factory.mktemp("h")))
        client = stack.enter_context(studio())
        patch.undo()
        yield client


def socket_to(client, path, **options):
    return connect(f"ws://127.0.0.1:{client.base_url.port}/api/{path}", proxy=None, **options)


def pulses(client):
    names = [servo["name"] for servo in client.get("/api/rig").json()["servos"]]
    return dict(zip(names, client.get("/api/state").json()["frame"]["pulses_us"], strict=True))


@contextmanager
def jaw_recorded(client):
    jaw_us = []
    with socket_to(client, "watch", max_queue=None) as watch:
        watch.recv()
        yield jaw_us
        end_s, time_s = client.get("/api/state").json()["frame"]["time_s"], 0
        while time_s < end_s:
            for frame in json.loads(watch.recv())["frames"]:
                time_s = frame["time_s"]
                jaw_us.append(frame["pulses_us"][0])


def test_say_moves_the_jaw_and_a_bad_file_is_named(served, short_wav):
    with jaw_recorded(served) as jaw_us:
        assert served.post("/api/say?aloud=false", content=short_wav.read_bytes()).json() == {"finished": True}
    assert max(jaw_us) > 1600 > 1520 > min(jaw_us)
    refused = served.post("/api/say?label=notes.txt", content=b"only words")
    assert refused.status_code == 400
    assert refused.json()["error"].startswith("notes.txt: not an audio file")


def test_pcm_in_a_burst_is_spoken_in_real_time_and_can_be_interrupted(served, speech):
    pcm = (speech * 32767).astype("<i2").tobytes()
    with jaw_recorded(served) as jaw_us, socket_to(served, "stream") as stream:
        for at in range(0, 48_000, 4801):  # chunks need not end on a sample
            stream.send(pcm[at : at + 4801])
        stream.send("end")
        assert json.loads(stream.recv()) == {"finished": True}
    assert max(jaw_us) > 1600 and len(jaw_us) > 30

    with ThreadPoolExecutor() as pool:
        long = pool.submit(served.post, "/api/stream?label=long", content=iter([pcm]))
        wait_until(lambda: (served.get("/api/state").json()["saying"] or {}).get("label") == "long")
        served.post("/api/interrupt")
        assert long.result().json() == {"finished": False}
    wait_until(lambda: pulses(served)["jaw"] < 1510)


def test_an_uploaded_track_is_played(served):
    with jaw_recorded(served) as jaw_us:
        assert served.post("/api/play", content="time,jawOpen\n0,0.7\n1,0.7\n").json() == {"finished": True}
    assert max(jaw_us) == 1900


def test_feel_look_pose_stop_and_wake(served):
    served.post("/api/feel", json={"emotion": "sad"})
    wait_until(lambda: served.get("/api/state").json()["mood"]["sad"] > 0.5)
    served.post("/api/look", json={"yaw_rad": 0.8})
    served.post("/api/pose", json={"weights": {"jawOpen": 0.35}})
    wait_until(lambda: (now := pulses(served))["neck_yaw"] > 1750 and now["eye_pan_left"] > 1600 > now["eye_pan_right"])
    wait_until(lambda: abs(pulses(served)["jaw"] - 1700) < 30)
    served.post("/api/release")
    wait_until(lambda: (now := pulses(served))["jaw"] < 1510 and now["neck_yaw"] < 1550)
    served.post("/api/stop")
    wait_until(lambda: not any(pulses(served).values()))
    served.post("/api/wake")
    wait_until(lambda: served.get("/api/state").json()["board_state"] == "live")


@pytest.mark.parametrize(
    ("route", "body", "cause"),
    [
        ("feel", '{"emotion": "hungry"}', "no emotion is called 'hungry'"),
        ("feel", '{"emotoin": "sad"}', "emotoin"),
        ("feel", "sad", "must be JSON"),
        ("look", '{"yaw_rad": 30}', "in radians"),
        ("look", '{"yaw_rad": NaN}', "yaw_rad"),
        ("pose", '{"weights": {"jawOpen": 50}}', "jawOpen runs from 0 to 1"),
        ("pose", '{"weights": {"speech": 1}}', "no channel is called"),
        ("pose", '{"weights": {}, "seconds": -1}', "more than 0"),
        ("stream?rate_hz=0", "xx", "sample rate"),
        ("stream?live=true", "RIFF....", "not raw PCM"),
        ("play", "a,b\n1,2\n", "the upload: has no column called time"),
    ],
)
def test_bad_input_gets_one_line(served, route, body, cause):
    response = served.post(f"/api/{route}", content=body, headers={"Content-Type": "application/json"})
    assert response.status_code == 400
    assert cause in response.json()["error"]


def test_other_origins_and_host_names_are_refused(served):
    port = served.base_url.port
    assert served.get("/api/state", headers={"Host": f"localhost:{port}"}).is_success
    assert served.post("/api/release", headers={"Origin": f"http://127.0.0.1:{port}"}).is_success
    for headers in (
        {"Origin": "http://elsewhere.test"},
        {"Origin": f"http://127.0.0.1:{port + 1}"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": f"elsewhere.test:{port}", "Origin": f"http://elsewhere.test:{port}"},
        {"Host": "["},
    ):
        assert served.post("/api/stop", headers=headers).status_code == 403
    with pytest.raises(InvalidStatus, match="403"):
        socket_to(served, "stream", origin="http://elsewhere.test")
    assert served.get("/api/state").json()["awake"]
    assert "frame-ancestors 'none'" in served.get("/").headers["content-security-policy"]


def test_large_bodies_are_refused(served):
    with socket.create_connection(("127.0.0.1", served.base_url.port)) as raw:
        raw.sendall(b"POST /api/say HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % (MAX_UPLOAD_BYTES + 1))
        assert b" 413 " in raw.recv(100)  # before any of it has been sent
    unannounced = served.post("/api/feel", content=iter([b" " * MAX_BODY_BYTES, b"{}"]))
    assert (unannounced.status_code, unannounced.json()) == (413, {"error": "larger than the limit of 1 MiB"})


def test_any_address_but_loopback_needs_the_token(home):
    for address, is_open in (("127.0.0.1:0", True), ("localhost:0", True), ("0.0.0.0:0", False)):
        door = Door.open(address)
        with door.listener:
            assert (door.token is None) == is_open == ("token=" not in door.url)
    with Robot() as robot, TestClient(make_app(robot, "head.test", TOKEN), base_url="http://head.test") as client:
        for path in ("/", "/api/state", "/api/calibrate/draft", "/?token=wrong", "/?token=é"):
            assert client.get(path).status_code == 401
        with pytest.raises(WebSocketDisconnect), client.websocket_connect("ws://head.test/api/watch"):
            pass
        bearer = {"Authorization": f"Bearer {TOKEN}"}
        assert client.get("/api/state", headers=bearer).is_success
        assert client.get("/api/state", headers=bearer | {"Host": "elsewhere.test"}).status_code == 403
        assert client.get(f"/?token={TOKEN}").url == "http://head.test/"
        assert client.get("/api/state").is_success  # by the cookie


def test_ten_watchers_cost_the_robot_one_poll():
    pollers = set()

    class Counting(Robot):
        def reports(self, *arguments, **options):
            pollers.add(threading.get_ident())
            calls.append(1)
            return super().reports(*arguments, **options)

    calls = []
    with Counting() as robot, TestClient(make_app(robot)) as client, ExitStack() as stack:
        watchers = [stack.enter_context(client.websocket_connect("ws://localhost/api/watch")) for _ in range(10)]
        before, start_s = len(calls), Robot.reports(robot, -1, 5)[-1].time_s
        for _ in range(30):
            assert all("frames" in watcher.receive_json() for watcher in watchers)
        assert len(calls) - before <= (Robot.reports(robot)[-1].time_s - start_s) * 50 * 1.5 + 10
    assert len(pollers) == 1


def test_the_studio_joins_a_running_daemon_and_outlives_it():
    with subprocess.Popen([*MIEN, "run", "--input", "-"], stdin=subprocess.PIPE) as run:
        try:
            robot = wait_until(daemon.running)
            assert "--rig cannot apply" in mien("studio", "--rig", "reference").stderr
            with studio() as client, socket_to(client, "watch", max_queue=None) as watch:
                client.post("/api/stop")
                assert not robot.state()["awake"]
                run.terminate()
                wait_until(lambda: json.loads(watch.recv()).get("error") == "mien is not running")
        finally:
            run.terminate()


def test_run_serves_the_studio_which_ends_with_it_however_it_ends(speech, tmp_path):
    soundfile.write(tmp_path / "long.wav", np.tile(speech, 10), 16_000)
    with studio("--studio", "--input", tmp_path / "long.wav", command="run") as client:
        wait_until(lambda: pulses(client)["jaw"] > 1600)
        client.process.kill()
        with pytest.raises(httpx.TransportError):
            wait_until(lambda: not client.get("/"))


def test_a_bad_address_gets_one_line():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Address already in use" in mien("studio", "--listen", f"127.0.0.1:{taken.getsockname()[1]}").stderr
    assert "is not HOST or HOST:PORT" in mien("run", "--input", CLIP, "--listen", "8080").stderr


def test_with_a_certificate_it_serves_https(tmp_path, short_wav):
    pem, openssl = tmp_path / "studio.pem", need(shutil.which("openssl"), "openssl")
    options = "req -x509 -newkey rsa:2048 -nodes -subj /CN=mien -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([openssl, *options.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
    with studio("--tls", pem, verify=ssl.create_default_context(cafile=pem)) as client:
        assert client.address.startswith("https://")
        assert client.post("/api/release", headers={"Origin": client.address.rstrip("/")}).is_success
    assert "not a PEM file" in mien("studio", "--tls", short_wav).stderr


def test_a_watcher_that_reads_nothing_keeps_only_the_newest_frames_and_holds_up_no_other():
    async def watch(robot):
        feed = Feed(robot)
        with feed.watching() as stalled, feed.watching() as reading:
            messages = [await reading.get() for _ in range(60)]
            return messages[0], [stalled.get_nowait() for _ in range(stalled.qsize())]

    with Robot() as robot, ThreadPoolExecutor() as pool:  # Playwright may hold this thread's event loop
        first, kept = pool.submit(asyncio.run, watch(robot)).result()
    assert len(kept) == 25 and first not in kept
