"""Wall time, CPU time and peak memory of a command."""

import os
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.wall:7.2f} s wall {self.cpu:7.2f} s CPU {self.megabytes:5.0f} MB"


# A child starts with its parent's peak memory, so a small process in between starts the command.
_GO_BETWEEN = """
import os, subprocess, sys
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=sys.stderr).pid, 0)
print(status, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
"""


def measure(*command: object, **environment: str) -> Cost:
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        wrapped = [sys.executable, "-S", "-c", _GO_BETWEEN, *map(str, command)]
        report = subprocess.check_output(wrapped, stderr=log, env=os.environ | environment)
        wall = time.perf_counter() - started
        status, cpu, megabytes = map(float, report.split())
        if status:
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read()[-3000:]}")
    return Cost(wall, cpu, megabytes)


def voirdire(*arguments: object) -> Cost:
    return measure(sys.executable, "-m", "voirdire", *arguments)
