"""Finds and runs programs, sets their CPU affinity and measures their resource usage."""

import contextlib
import enum
import os
import pwd
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

SEARCH_PATH = os.pathsep.join([os.environ.get("PATH", os.defpath), "/usr/sbin", "/sbin"])
CORES = sorted(os.sched_getaffinity(0))
NOBODY = pwd.getpwnam("nobody") if os.geteuid() == 0 else None

CommandLine = Sequence[str | Path]


class RigError(Exception):
    """A server failed to start, or returned an unexpected response."""


class NotInstalledError(RigError):
    """A program or module is missing."""


class Placement(enum.Enum):
    UNPINNED = "unpinned"
    PINNED = "pinned"  # The web server gets the first core; other processes share the rest.

    def get_cores(self, role: str) -> list[int]:
        if self is Placement.UNPINNED or len(CORES) == 1:
            return CORES
        return CORES[:1] if role == "web" else CORES[1:]


def find_program(*names: str) -> str:
    """Returns the path of the first of `names` that is installed."""
    for name in names:
        if path := shutil.which(name, path=SEARCH_PATH):
            return os.path.abspath(path)
    raise NotInstalledError(f"{names[0]} is not installed")


def require_installed(path: Path) -> Path:
    if not path.exists():
        raise NotInstalledError(f"{path} is missing")
    return path


def run_program(argv: CommandLine, stdin: str = "") -> str:
    """Runs a program that must succeed, and returns its output."""
    result = subprocess.run(argv, input=stdin, capture_output=True, text=True, check=False)
    if result.returncode:
        command = " ".join(map(str, argv[:6]))
        raise RigError(f"{command} exited with {result.returncode}: {result.stderr.strip()[-800:]}")
    return result.stdout


def wait_until(
    condition: Callable[[], bool], description: str, timeout: float = 60, interval: float = 0.005
) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise RigError(f"timed out after {timeout:.0f} s waiting for {description}")
        time.sleep(interval)


def get_machine_busy_seconds() -> float:
    """Returns the CPU time of all cores, excluding idle and iowait."""
    ticks = [int(value) for value in Path("/proc/stat").read_text().split()[1:9]]
    return (sum(ticks) - ticks[3] - ticks[4]) / os.sysconf("SC_CLK_TCK")


class Server:
    """A foreground process and its children, in their own process group.

    `role` is "web", "gate" or "store". Under root it runs as nobody, unless `keep_user` is set:
    other users may have no access to the build directory and the gate's key file.
    """

    def __init__(
        self, role: str, argv: CommandLine, log: Path, env: Mapping[str, str], keep_user: bool
    ) -> None:
        self.role = role
        self.log = log
        user = None if keep_user else NOBODY
        with log.open("ab") as output:
            self._process = subprocess.Popen(
                argv,
                cwd=log.parent,
                env={"PATH": SEARCH_PATH, "TMPDIR": str(log.parent), **env},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                user=user.pw_uid if user else None,
                group=user.pw_gid if user else None,
                extra_groups=[] if user else None,
            )

    def require_running(self) -> None:
        if self._process.poll() is not None:
            raise RigError(f"the {self.role} exited: {self.log.read_text()[-800:].strip()}")

    def send_signal(self, signal_number: signal.Signals) -> None:
        if self._process.returncode is None:  # After it is reaped, its pid may be reused.
            os.killpg(self._process.pid, signal_number)

    def kill(self) -> None:
        self.send_signal(signal.SIGKILL)
        self._process.wait()

    def stop(self) -> None:
        """Sends a web server SIGTERM before SIGKILL, so that Apache removes its semaphores."""
        if self.role == "web":
            self.send_signal(signal.SIGTERM)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(5)
        self.kill()

    def pin(self, cores: Sequence[int]) -> None:
        for pid in self._list_pids():
            for thread in os.listdir(f"/proc/{pid}/task"):
                with contextlib.suppress(ProcessLookupError):
                    os.sched_setaffinity(int(thread), cores)

    def get_cpu_seconds(self) -> float:
        # The id of a process's CPU clock, as clock_getcpuclockid() computes it.
        return sum(time.clock_gettime((~pid << 3) | 2) for pid in self._list_pids())

    def get_memory_bytes(self, kind: str = "Pss") -> int:
        """`kind` is "Pss", which divides shared pages among their processes, or "Rss"."""
        return sum(
            int(line.split()[1]) * 1024
            for pid in self._list_pids()
            for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
            if line.startswith(f"{kind}:")
        )

    def _list_pids(self) -> list[int]:
        pids = []
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
            with contextlib.suppress(ProcessLookupError):
                if os.getpgid(pid) == self._process.pid:
                    pids.append(pid)
        return pids
