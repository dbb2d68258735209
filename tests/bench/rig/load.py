"""Loads a protected URL with wrk, and validates every response."""

import contextlib
import json
import random
import resource
import signal
import statistics
import subprocess
from collections.abc import Iterator, Sequence

from .client import fetch
from .processes import RigError, find_program, get_machine_busy_seconds
from .stack import CONNECTIONS, HOST, TEMPLATES, Stack

Sample = dict[str, float]
Logins = list[tuple[str, str]]  # Pairs of a user and the header value that authenticates them.


def compute_medians(samples: Sequence[Sample]) -> Sample:
    return {key: statistics.median(sample[key] for sample in samples) for key in samples[0]}


def _get_children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Target:
    """A URL that responds to each of `logins` with 200 and the user's name in X-User."""

    def __init__(
        self, stack: Stack, logins: Logins, path: str = "/static", header: str = "Cookie"
    ) -> None:
        self.stack = stack
        self._logins = list(logins)
        self._path = path
        self._header = header
        self.logins_file = stack.create_directory() / "logins"
        self.shuffle()

    def shuffle(self) -> None:
        """Randomizes the request order, so that it differs from the sessions' storage order."""
        random.shuffle(self._logins)
        self.logins_file.write_text("".join(f"{user}\t{value}\n" for user, value in self._logins))

    def require_protected(self) -> None:
        """Raises unless a valid credential is allowed and a missing or altered one is denied."""
        user, value = self._logins[0]
        response = fetch(self.stack.web_port, self._path, {self._header: value})
        if response.status != 200 or response.getheader("X-User") != user:
            raise RigError(f"{user} got {response.status} as {response.getheader('X-User')}")
        altered = value[:-20] + ("1" if value[-20] == "0" else "0") + value[-19:]
        for invalid_value in ("", altered):
            headers = {self._header: invalid_value} if invalid_value else None
            status = fetch(self.stack.web_port, self._path, headers).status
            if status not in (302, 303, 307, 401, 403):
                raise RigError(f"a missing or altered {self._header} returned status {status}")

    def warm_up(self) -> None:
        """Requests each session once, to fill caches and perform overdue session refreshes."""
        count = len(self._logins)
        with self._run_wrk(60 + count // 1000, response_limit=count + CONNECTIONS) as wrk:
            if self._read_totals(wrk)["requests"] < count:
                raise RigError(f"warm-up of {count:,} sessions timed out")

    def measure(self, seconds: int) -> Sample:
        with self.apply_load(seconds) as sample:
            pass
        return sample

    @contextlib.contextmanager
    def apply_load(self, seconds: int | None = None) -> Iterator[Sample]:
        """Applies load for `seconds`, or until the block exits. Fills in the sample on exit."""
        sample: Sample = {}
        before = self.stack.get_cpu_seconds() | {"wrk": _get_children_cpu_seconds()}
        busy_before = get_machine_busy_seconds()
        with self._run_wrk(seconds or 3600) as wrk:
            yield sample
            if seconds is None:
                wrk.send_signal(signal.SIGINT)
            totals = self._read_totals(wrk)
        busy = get_machine_busy_seconds() - busy_before
        after = self.stack.get_cpu_seconds() | {"wrk": _get_children_cpu_seconds()}
        used = {role: after[role] - before[role] for role in after}
        sample.update(
            {f"{role}_us": cpu * 1e6 / totals["requests"] for role, cpu in used.items()},
            cpu_us=(sum(used.values()) - used["wrk"]) * 1e6 / totals["requests"],
            rate=totals["requests"] / totals["seconds"],
            seconds=totals["seconds"],
            p50_ms=totals["p50_us"] / 1000,
            p99_ms=totals["p99_us"] / 1000,
            longest_ms=totals["max_us"] / 1000,
            other_cores=max(0.0, busy - sum(used.values())) / totals["seconds"],
        )

    @contextlib.contextmanager
    def _run_wrk(self, seconds: int, response_limit: int = 0) -> Iterator["subprocess.Popen[str]"]:
        argv = [find_program("wrk"), "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout", "10s"]
        url = f"http://{HOST}:{self.stack.web_port}{self._path}"
        argv += [
            "-s",
            str(TEMPLATES / "wrk.lua"),
            url,
            "--",
            str(self.logins_file),
            self._header,
            str(response_limit),
        ]
        with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as wrk:
            try:
                yield wrk
            finally:
                wrk.kill()

    @staticmethod
    def _read_totals(wrk: "subprocess.Popen[str]") -> Sample:
        output, _ = wrk.communicate()
        if wrk.returncode:
            raise RigError(f"wrk exited with {wrk.returncode}")
        totals: Sample = json.loads(output.splitlines()[-1])
        if totals["wrong"] or totals["socket_errors"] or not totals["requests"]:
            message = "{wrong} wrong responses, {socket_errors} socket errors, {requests} requests"
            raise RigError(message.format(**totals))
        return totals
