"""A folder that behaves as a Databricks volume, for Python, delta-rs and SQLite alike."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


def run_with_volume(volume, program, **variables):
    """What the program printed. It runs in a process that sees the folder `volume` as one."""
    if sys.platform != "linux" or not shutil.which("cc"):
        pytest.skip("the stand-in for a volume needs Linux and a C compiler")
    volume.mkdir(exist_ok=True)
    library, source = volume.with_name("volume.so"), Path(__file__).with_name("volume.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
    environment = os.environ | {"LD_PRELOAD": str(library), "VOLUME": f"{volume}/"} | variables
    command = [sys.executable, "-c", program]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr
