"""The faults and background loads that the disturbance section injects."""

import abc
import contextlib
import dataclasses
import itertools
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

from ..rig.client import expect_status, fetch
from ..rig.comparison import BASE_SESSION_COUNT
from ..rig.gate import Installation, Settings, make_user_names
from ..rig.processes import RigError
from ..rig.stack import HOST, Stack


class Fault(abc.ABC):
    """A single-use disturbance. The constructor prepares it for a run of `seconds`."""

    def __init__(self, installation: Installation, seconds: int) -> None:
        self._installation = installation
        self.events: list[int] = []  # The index of each request that had the expected result.

    @staticmethod
    def get_settings(stack: Stack, base: Settings) -> Settings:
        return base

    @abc.abstractmethod
    @contextlib.contextmanager
    def inject(self) -> Iterator[None]: ...


@contextlib.contextmanager
def _run_clients(count: int, action: Callable[[int], None]) -> Iterator[None]:
    """Calls `action` with 0, 1, 2... from `count` threads, until the block exits."""
    stop_event = threading.Event()
    indexes = itertools.count()

    def run_client() -> None:
        while not stop_event.is_set():
            action(next(indexes))

    with ThreadPoolExecutor(count) as pool:
        futures = [pool.submit(run_client) for _ in range(count)]
        try:
            yield
        finally:
            stop_event.set()
    for future in futures:
        future.result()


def _attempt_login(installation: Installation, index: int) -> int:
    """Posts a wrong password. A new username and loopback address avoid the rate limit."""
    source = f"127.1.{index // 250 % 250}.{index % 250 + 1}"
    form = {"username": f"unknown{index}", "password": "not the password"}
    return installation.post("login", "", form, source).status


class Logouts(Fault):
    """Revokes other sessions of the users whose requests are being measured."""

    RATE_PER_SECOND = 100

    def __init__(self, installation: Installation, seconds: int) -> None:
        super().__init__(installation, seconds)
        users = itertools.cycle(make_user_names(BASE_SESSION_COUNT))
        self._logins = installation.create_sessions(
            list(itertools.islice(users, self.RATE_PER_SECOND * (seconds + 5)))
        )

    @contextlib.contextmanager
    def inject(self) -> Iterator[None]:
        started = time.monotonic()

        def log_out(index: int) -> None:
            if index >= len(self._logins):
                raise RigError("all sessions created for logouts were used before the run ended")
            time.sleep(max(0, started + index / self.RATE_PER_SECOND - time.monotonic()))
            _, cookie = self._logins[index]
            expect_status(self._installation.post("logout", cookie, {}), 200, "a logout")
            self.events.append(index)

        with _run_clients(50, log_out):
            yield
        for index in self.events:
            _, cookie = self._logins[index]
            response = fetch(self._installation.stack.web_port, "/static", {"Cookie": cookie})
            expect_status(response, 401, "a request after logout")


class WrongPasswords(Fault):
    @contextlib.contextmanager
    def inject(self) -> Iterator[None]:
        def attempt_login(index: int) -> None:
            if (status := _attempt_login(self._installation, index)) != 401:
                raise RigError(f"a wrong password returned status {status}, so it was not hashed")
            self.events.append(index)

        with _run_clients(16, attempt_login):
            yield


class HungSource(Fault):
    """Logins block on an LDAP server that accepts connections and never responds."""

    @staticmethod
    def get_settings(stack: Stack, base: Settings) -> Settings:
        server = f"ldap://{HOST}:{stack.store_port}"
        source = f'[[users]]\ntype = "ldap"\nservers = ["{server}"]\nbase = "dc=test"'
        return dataclasses.replace(base, extra_toml=source)

    @contextlib.contextmanager
    def inject(self) -> Iterator[None]:
        def attempt_login(index: int) -> None:
            if (status := _attempt_login(self._installation, index)) != 503:
                raise RigError(f"a login at a hung source returned status {status}")

        with socket.create_server((HOST, self._installation.stack.store_port)) as listener:
            with _run_clients(16, attempt_login):
                yield
                listener.settimeout(0.1)
                try:
                    listener.accept()[0].close()
                except TimeoutError:
                    raise RigError("no login reached the hung source") from None
                listener.close()  # Unblocks the pending logins.


class DeadNode(Fault):
    @contextlib.contextmanager
    def inject(self) -> Iterator[None]:
        self._installation.nodes[0].server.send_signal(signal.SIGKILL)
        yield


class HungNode(Fault):
    @contextlib.contextmanager
    def inject(self) -> Iterator[None]:
        self._installation.nodes[0].server.send_signal(signal.SIGSTOP)
        yield
