"""Each platform's packages, with the wheel installed on top by pip, as a user installs it.

An environment is kept, and is built again only when its packages change.
"""

import json
import os
import shutil
import sys
import tomllib
from pathlib import Path

from support.installing import UV, run
from support.spark import REPOSITORY

PROJECT = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
FLOORS = "floors"  # the oldest release of each package that pyproject.toml allows
EXTRAS_AT_FLOOR = ("spark", "azure")
REQUIRED = [
    *PROJECT["dependencies"],
    *(one for extra in EXTRAS_AT_FLOOR for one in PROJECT["optional-dependencies"][extra]),
]
RUNTIMES = {
    **tomllib.loads(Path(__file__).with_name("runtimes.toml").read_text()),
    FLOORS: {"python": PROJECT["requires-python"].removeprefix(">="), "packages": REQUIRED},
}
HOME = Path(os.environ.get("COMBOCAST_PLATFORMS_HOME", REPOSITORY / ".venv-platforms"))


class Environment:
    def __init__(self, name):
        self.name, self.runtime, self.folder = name, RUNTIMES[name], HOME / name
        self.python = self.folder / "bin/python"
        self._record = self.folder / "built.json"

    def install(self, wheel):
        if not self._record.exists() or self._recorded("runtime") != self.runtime:
            self._imitate_the_platform()
            built = {"runtime": self.runtime, "shipped": self.versions()}
            self._record.write_text(json.dumps(built))
        run(UV, "pip", "uninstall", "--python", self.python, PROJECT["name"], folder=HOME)
        run(self.python, "-m", "pip", "install", "--no-compile", wheel, folder=HOME)

    def versions(self):
        listed = run(UV, "pip", "list", "--format=json", "--python", self.python, folder=HOME)
        return {one["name"]: one["version"] for one in json.loads(listed)}

    def replaced(self):
        """The platform's own packages that pip took away."""
        now = self.versions()
        return {name for name, version in self._recorded("shipped").items() if now[name] != version}

    def _recorded(self, key):
        return json.loads(self._record.read_text())[key]

    def _imitate_the_platform(self):
        HOME.mkdir(parents=True, exist_ok=True)
        python = _interpreter(self.runtime["python"], HOME / f"{self.name}-python")
        run(UV, "venv", "--clear", "--python", python, self.folder, folder=HOME)
        install = (UV, "pip", "install", "--python", self.python)
        run(*install, "pip", "pytest", "hypothesis", folder=HOME)
        if self.name == FLOORS:
            run(*install, "--resolution=lowest-direct", *REQUIRED, folder=HOME)
            return
        # As overrides too, since a vendor's pins need not meet each other's requirements.
        pins = self.folder / "pins.txt"
        pins.write_text("\n".join(self.runtime["packages"].split()))
        run(*install, "--requirement", pins, "--override", pins, folder=HOME)


def _interpreter(version, prefix):
    """This one, or else conda-forge's. Without micromamba, uv finds or downloads it."""
    if version == "{}.{}".format(*sys.version_info):
        return sys.executable
    if not shutil.which("micromamba"):
        return version
    if not (prefix / "bin/python").exists():
        create = ("micromamba", "create", "--yes", "--channel=conda-forge", "--prefix", prefix)
        run(*create, f"python={version}", folder=HOME)
    return prefix / "bin/python"
