"""The directory, ports and servers of one contender."""

import contextlib
import itertools
import os
import re
import socket
import tempfile
from collections.abc import Mapping
from pathlib import Path

from .processes import CORES, NOBODY, CommandLine, Placement, Server, wait_until

HOST = "127.0.0.1"
CONNECTIONS = 64
PEER_SESSION_SECONDS = 3600
ROOT = Path(__file__).resolve().parents[3]
BUILD = ROOT / os.environ.get("BUILD", "build")
TEMPLATES = ROOT / "tests/bench/templates"

Address = int | Path  # A port of HOST, or a unix socket.

_allocated_ports: set[int] = set()


def allocate_port() -> int:
    while True:
        with socket.create_server((HOST, 0)) as probe:
            port: int = probe.getsockname()[1]
        if port not in _allocated_ports:
            _allocated_ports.add(port)
            return port


def read_template(name: str) -> str:
    return (TEMPLATES / name).read_text()


def _accepts_connections(address: Address) -> bool:
    is_port = isinstance(address, int)
    with socket.socket(socket.AF_INET if is_port else socket.AF_UNIX) as connection:
        return connection.connect_ex((HOST, address) if is_port else str(address)) == 0


class Stack(contextlib.ExitStack):
    """Owns a temporary directory and the servers that it starts."""

    def __init__(self) -> None:
        super().__init__()
        self.dir = self.create_directory()
        if NOBODY:
            os.chown(self.dir, NOBODY.pw_uid, NOBODY.pw_gid)
        self.web_port, self.gate_port, self.store_port = (
            allocate_port(),
            allocate_port(),
            allocate_port(),
        )
        self.gate_socket = self.dir / "gate.sock"
        self.servers: list[Server] = []
        self._log_numbers = itertools.count()
        self._values = {
            "DIR": self.dir,
            "HOST": HOST,
            "WEB_PORT": self.web_port,
            "GATE_PORT": self.gate_port,
            "GATE_SOCKET": self.gate_socket,
            "STORE_PORT": self.store_port,
            "APP_PORT": allocate_port(),
            "IDP_PORT": allocate_port(),  # Peers require a provider's address, but never use it.
            "CONNECTIONS": CONNECTIONS,
            "TTL": PEER_SESSION_SECONDS,
        }

    def create_directory(self) -> Path:
        path = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="sessiongate-bench-")))
        path.chmod(0o755)
        return path

    def expand_placeholders(self, text: str, **values: object) -> str:
        """Replaces each @NAME@ placeholder in `text`."""
        substitutions = self._values | values
        return re.sub(r"@([A-Z_]+)@", lambda match: str(substitutions[match[1]]), text)

    def write_file(self, name: str, text: str) -> Path:
        path = self.dir / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        return path

    def render(self, name: str, output_name: str = "", **values: object) -> Path:
        """Renders the template `name` into the stack's directory, as `output_name` if given."""
        return self.write_file(
            output_name or name, self.expand_placeholders(read_template(name), **values)
        )

    def start(
        self,
        role: str,
        address: Address,
        argv: CommandLine,
        env: Mapping[str, str] | None = None,
        keep_user: bool = False,
    ) -> Server:
        """Starts a server and waits until it listens."""
        log = self.write_file(f"{role}{next(self._log_numbers)}.log", "")
        if NOBODY:
            os.chown(log, NOBODY.pw_uid, NOBODY.pw_gid)  # Some servers open it again.
        os.sched_setaffinity(0, CORES)  # Servers size their pools by their CPU affinity.
        server = Server(role, argv, log, env or {}, keep_user)
        self.callback(server.stop)
        self.servers.append(server)

        def is_listening() -> bool:
            server.require_running()
            return _accepts_connections(address)

        wait_until(is_listening, f"{argv[0]} to listen")
        return server

    def kill(self, server: Server) -> None:
        server.kill()
        self.servers.remove(server)

    def set_affinity(self, placement: Placement) -> None:
        """Sets the CPU affinity of the servers and of the caller, whose children inherit it."""
        for server in self.servers:
            server.pin(placement.get_cores(server.role))
        os.sched_setaffinity(0, placement.get_cores("client"))

    def get_cpu_seconds(self) -> dict[str, float]:
        used = dict.fromkeys(("web", "gate", "store"), 0.0)
        for server in self.servers:
            used[server.role] += server.get_cpu_seconds()
        return used
