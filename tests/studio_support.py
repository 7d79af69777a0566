"""A real `mien studio`, and a real Chromium that all tests share."""

import atexit
import re
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from functools import cache

import httpx
import soundfile

from conftest import need
from mien.demo import CLIP
from support import MIEN, wait_until

CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--use-fake-device-for-media-stream",
    "--use-fake-ui-for-media-stream",
]


@contextmanager
def studio(*arguments, command="studio", listen="127.0.0.1:0", env=None, verify=True):
    """Yield an HTTP client of a studio whose robot is awake. It has the printed `address` and the `process` too."""
    line = [*MIEN, command, "--listen", listen, *map(str, arguments)]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True, env=env) as process:
        try:
            address = next(found[0] for line in process.stderr if (found := re.search(r"https?://\S+", line)))
            url = httpx.URL(address)
            headers = {"Authorization": f"Bearer {url.params['token']}"} if url.params else {}
            with httpx.Client(
                base_url=f"{url.scheme}://127.0.0.1:{url.port}",
                headers=headers,
                timeout=60,
                trust_env=False,
                verify=verify,
            ) as client:
                client.address, client.process = address, process
                wait_until(lambda: client.get("/api/state").is_success, 60)
                yield client
        finally:
            process.terminate()
        assert "Traceback" not in (errors := process.stderr.read()), errors


@cache
def _browser():
    from playwright.sync_api import sync_playwright

    chromium = need(shutil.which("chromium"), "chromium")
    folder = tempfile.TemporaryDirectory()
    soundfile.write(microphone := f"{folder.name}/speech.wav", *soundfile.read(CLIP))
    playwright = sync_playwright().start()
    flags = [*CHROMIUM_FLAGS, f"--use-file-for-fake-audio-capture={microphone}"]
    browser = playwright.chromium.launch(executable_path=chromium, args=flags)
    for close in (folder.cleanup, playwright.stop, browser.close):
        atexit.register(close)
    return browser


@contextmanager
def page_at(url, **options):
    """Yield a Playwright page, whose microphone hears the demo's clip. A script error or a blocked load fails."""
    faults = []
    with _browser().new_context(**options) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error) if error.name != "Error" else None)
        page.on("console", lambda line: faults.append(line.text) if "Content Security Policy" in line.text else None)
        page.goto(url)
        yield page
    assert not faults
