"""Projects as the released commits stored them. `tests/compatibility` describes each."""

import shutil
import tarfile
from pathlib import Path

RELEASES = Path(__file__).parents[1] / "compatibility"


def unpacked(release, folder):
    shutil.copytree(RELEASES / release, folder, dirs_exist_ok=True)
    with tarfile.open(folder / "project.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder
