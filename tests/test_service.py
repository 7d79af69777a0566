import os
import shutil
import subprocess
import sys

from conftest import need
from support import ROOT


def test_systemd_takes_the_unit_once_mien_is_where_it_says(tmp_path):
    need(shutil.which("systemd-analyze"), "systemd")
    env = os.environ | {"HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path)}

    def verify():
        command = ["systemd-analyze", "--user", "verify", ROOT / "hw/mien.service"]
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        return done.returncode, [line for line in done.stderr.splitlines() if "mien" in line]

    assert "not executable" in verify()[1][0]
    (tmp_path / "mien").mkdir()
    (tmp_path / "mien/.venv").symlink_to(sys.prefix)
    assert verify() == (0, [])
