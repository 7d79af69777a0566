"""The page, in a real Chromium."""

import base64
from contextlib import closing

import pytest

from mien import daemon
from mien.rig.schema import SHIPPED, load_rig
from studio_support import page_at, studio
from support import Board, wait_until

MARKUP = "a<img src=x onerror=document.title='run'>"
# How many of the twin's pixels are the inside of the mouth.
MOUTH_PIXELS = """() => {
  const { data } = twin.getContext("2d").getImageData(0, 0, twin.width, twin.height);
  return data.filter((red, k) => k % 4 === 0 && red === 0x2a && data[k + 1] === 0x12).length;
}"""
# Notes, whenever the twin gets a frame, where the page's sound is and where the face is.
NOTE_SYNC = """async () => {
  const { on, latest } = await import("/static/studio.js");
  const start = AudioBufferSourceNode.prototype.start;
  let position;
  window.ahead_s = [];
  AudioBufferSourceNode.prototype.start = function (when, offset) {
    const began = Math.max(when, this.context.currentTime) - offset;
    position = () => this.context.currentTime - this.context.outputLatency - began;
    start.call(this, when, offset);
  };
  on("frame", ({ time_s, peak }) => {
    if (position && latest.state.saying) ahead_s.push(position() - (time_s - latest.state.saying.started_s - 0.4));
  });
}"""
DROP = """async ([name, bytes]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([Uint8Array.from(atob(bytes), (letter) => letter.charCodeAt())], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def highest_jaw_us(robot):
    return max(report.pulses_us[0] for report in robot.reports())


def test_a_dropped_file_is_heard_and_seen_in_step_and_names_stay_text(short_wav, tmp_path):
    rig = tmp_path / "rig.toml"
    rig.write_text((SHIPPED / "reference.toml").read_text().replace("servos.neck_roll", f'servos."{MARKUP}"'))
    with studio("--rig", rig) as client, page_at(client.address) as page:
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.reload()
        page.get_by_text(MARKUP).wait_for()
        page.click("h1")  # browsers play sound only once someone has touched the page
        shut = wait_until(lambda: page.evaluate(MOUTH_PIXELS))
        page.evaluate(NOTE_SYNC)
        page.evaluate(DROP, [f"{MARKUP}.wav", base64.b64encode(short_wav.read_bytes()).decode()])
        page.get_by_text(f"Following {MARKUP}.wav").wait_for()
        page.get_by_text("Or drop a sound file").wait_for()
        assert highest_jaw_us(daemon.running()) > 1600
        # A busy machine makes frames late, never early, so judge by the promptest.
        ahead_s = sorted(page.evaluate("ahead_s"))
        assert abs(ahead_s[len(ahead_s) // 5]) < 0.08

        client.post("/api/pose", json={"weights": {"jawOpen": 0.5}})
        wait_until(lambda: page.evaluate(MOUTH_PIXELS) > 5 * shut)
        page.evaluate(DROP, [f"{MARKUP}.txt", "d29yZHM="])
        page.get_by_text(f"{MARKUP}.txt: not an audio file").wait_for()
        page.get_by_role("link", name="Calibrate").click()
        page.locator("#sliders").get_by_text(MARKUP).wait_for()
        page.fill("#jog", "1700")
        page.get_by_text("1700 µs", exact=True).wait_for()
        assert page.title() == "Mien studio" and not page.locator("img[src=x]").count()
        assert all(url.startswith(client.address) for url in asked)


def test_on_a_phone_the_microphone_moves_the_jaw_and_stop_stays_in_view():
    phone = {"viewport": {"width": 360, "height": 700}, "is_mobile": True, "has_touch": True}
    with studio() as client, page_at(client.address, **phone) as page:
        robot = daemon.running()
        page.get_by_role("button", name="Microphone").tap()
        wait_until(lambda: highest_jaw_us(robot) > 1600)
        assert robot.state()["saying"]["label"] == "the microphone"

        page.get_by_text("Sound to pulse").wait_for()
        page.evaluate("scrollTo(0, document.body.scrollHeight)")
        assert page.evaluate("scrollY > 0 && document.documentElement.scrollWidth <= 360")
        box = page.locator("#stop").bounding_box()
        page.touchscreen.tap(box["x"] + 5, box["y"] + 5)
        wait_until(lambda: robot.state()["board_state"] == "off" and not robot.state()["saying"])
        page.get_by_role("button", name="Wake").tap()
        wait_until(lambda: robot.state()["board_state"] == "live")


@pytest.fixture
def board(micropython, tmp_path_factory):
    """One that claims real pins, so that uncalibrated servos keep close to rest."""
    with closing(Board(micropython, tmp_path_factory.mktemp("board"), real=True)) as board:
        yield board


def test_calibrating_a_servo_on_the_firmware_saves_the_rig_and_keeps_the_old_file(board, tmp_path):
    rig, before = tmp_path / "rig.toml", (SHIPPED / "reference.toml").read_text()
    rig.write_text(before)
    with studio("--rig", rig, "--port", board.port) as client, page_at(client.address + "#calibrate") as page:
        for pulse_us in (1525, 1550, 1575, 1600):
            page.get_by_role("button", name="+25").click()
            page.get_by_text(f"{pulse_us} µs", exact=True).wait_for()
        wait_until(lambda: board.levels()["PA8"] == 1600)
        page.get_by_role("button", name="Maximum here").click()
        page.get_by_text("Not saved: jaw").wait_for()

        page.select_option("#servo", "neck_yaw")
        page.get_by_role("button", name="Reverse").click()
        page.get_by_text("Not saved: jaw, neck_yaw").wait_for()
        page.locator("#sliders").get_by_label("jaw").fill("1550")
        wait_until(lambda: board.levels()["PA8"] == 1550)
        page.select_option("#blendshape", "jawOpen")
        page.fill("#weight", "0.2")
        page.get_by_role("button", name="Teach").click()
        page.get_by_text("jawOpen at 0.2 now gives jaw 1550 µs").wait_for()
        assert rig.read_text() == before
        page.get_by_role("button", name="Save").click()
        page.get_by_text(f"Saved {rig}").wait_for()

        saved = load_rig(rig)
        jaw = saved.servos["jaw"]
        assert (jaw.max_us, jaw.calibrated, jaw.at_max) == (1600, True, {"jawOpen": pytest.approx(0.4)})
        assert saved.servos["neck_yaw"].at_max == {"headYaw": -0.6}
        assert daemon.running().rig() == saved
        assert (tmp_path / "rig.toml.bak").read_text() == before
        assert max(board.history("PA8")) == 1600
