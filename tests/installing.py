"""Fresh environments."""

import shutil
import subprocess
import sys
import venv

from support import ROOT


def check(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def copy_source(folder):
    """What .dockerignore lets into an image."""
    folder.mkdir()
    for name in [line[1:] for line in (ROOT / ".dockerignore").read_text().splitlines() if line.startswith("!")]:
        (shutil.copytree if name.endswith("/") else shutil.copy)(ROOT / name, folder / name)
    return folder


def install(requirement, folder, *flags):
    venv.create(folder)
    check(
        sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "--no-compile", *flags, requirement
    )
    return folder / "bin"
