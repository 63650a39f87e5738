"""Builds the programs that tests run. Several test processes may ask for one at once."""

import fcntl
import functools
import os
import subprocess
import sys
from pathlib import Path

# pip puts cmake and ninja beside Python, which need not be on the PATH.
_PATH = os.pathsep.join([os.environ["PATH"], str(Path(sys.executable).parent)])


@functools.cache
def build(source, folder, program, *options):
    folder.mkdir(parents=True, exist_ok=True)
    commands = [["cmake", "--build", folder, "--target", program]]
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if options or not (folder / "build.ninja").exists():
            commands.insert(0, ["cmake", "-S", source, "-B", folder, "-G", "Ninja", *options])
        for command in commands:
            subprocess.run(command, env=os.environ | {"PATH": _PATH}, check=True)
    return folder / program
