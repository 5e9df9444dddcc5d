"""Clean environments outside the checkout."""

import subprocess
import sys
from pathlib import Path

from support.spark import REPOSITORY

UV = Path(sys.executable).with_name("uv")


def run(*command, folder):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def built_wheel(folder):
    run(UV, "build", "--wheel", "--out-dir", folder, folder=REPOSITORY)
    return next(folder.glob("*.whl"))


def install(package, folder):
    """Returns the new environment's folder of programs."""
    run(UV, "venv", "--python", sys.executable, "env", folder=folder)
    pins = REPOSITORY / "constraints.txt"
    run(UV, "pip", "install", "--python", "env", "--constraint", pins, package, folder=folder)
    return folder / "env/bin"
