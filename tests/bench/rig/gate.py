"""An installation of sessiongate: its files, three memcached nodes and its gates."""

import base64
import grp
import hashlib
import json
import secrets
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .client import Response, fetch
from .load import Logins
from .memcached import Memcached
from .processes import NOBODY, Server, run_program, wait_until
from .stack import BUILD, HOST, ROOT, Stack, allocate_port
from .web_servers import NginxDirectives, start_apache, start_nginx

GATE_PROGRAM = BUILD / "bin/sessiongate"
NATIVE_PROGRAM = BUILD / "tests/bench"
PASSWORD = secrets.token_urlsafe(16)


def make_user_names(count: int) -> list[str]:
    return [f"user{index:07}" for index in range(count)]


def format_htpasswd(users: Sequence[str]) -> str:
    digest = base64.b64encode(hashlib.sha1(PASSWORD.encode()).digest()).decode()
    return "".join(f"{user}:{{SHA}}{digest}\n" for user in users)


@dataclass(frozen=True)
class Settings:
    """Overrides of the default config."""

    cache_sessions: int | None = None
    threads: int | None = None
    extra_toml: str = ""


@dataclass(frozen=True)
class Gate:
    server: Server
    socket: Path


class Installation:
    def __init__(
        self, stack: Stack, users: Sequence[str] = (), settings: Settings = Settings()
    ) -> None:
        self.stack = stack
        self.nodes = [Memcached(stack, allocate_port()) for _ in range(3)]
        self._dir = stack.create_directory()
        self._settings = settings
        run_program([GATE_PROGRAM, "init", self._dir])
        (self._dir / "users.htpasswd").write_text(format_htpasswd(users))
        self.config = self._write_config("sessiongate.toml", ["unix:gate.sock"], settings)

    def run_command(self, *arguments: str, stdin: str = "") -> str:
        return run_program([GATE_PROGRAM, "-c", self.config, *arguments], stdin)

    def wait_for_startup_repair(self) -> None:
        """Waits until each gate has finished its startup repair, which would distort a run."""
        logs = [server.log for server in self.stack.servers if server.role == "gate"]
        wait_until(
            lambda: all("repair checked" in log.read_text() for log in logs),
            "the first repair",
            600,
            interval=0.1,
        )

    def create_sessions(self, users: Sequence[str]) -> Logins:
        """Creates a session for each of `users`, who must be in the htpasswd file."""
        return list(
            zip(users, self.run_command("session", "create", *users).splitlines(), strict=True)
        )

    def seed_sessions(self, count: int, prefix: str = "user") -> Logins:
        """Creates `count` sessions with typical identities and steady-state refresh times."""
        lines = run_program([NATIVE_PROGRAM, "seed", self.config, str(count), prefix]).splitlines()
        return [(user, cookie) for user, cookie in map(str.split, lines)]

    def start_gate(
        self, settings: Settings | None = None, name: str = "gate", tcp: bool = False
    ) -> Gate:
        socket = self._dir / f"{name}.sock"
        listen = [f"{HOST}:{self.stack.gate_port}"] * tcp + [f"unix:{socket}"]
        config = self._write_config(f"{name}.toml", listen, settings or self._settings)
        server = self.stack.start(
            "gate", socket, [GATE_PROGRAM, "-c", config, "serve"], keep_user=True
        )
        return Gate(server, socket)

    def start_with_nginx(self) -> Gate:
        gate = self.start_gate()
        shutil.copytree(ROOT / "nginx", self.stack.dir / "sessiongate")
        self._write_secret_conf("fastcgi_param SG_SECRET {};")
        upstream = f"server unix:{gate.socket} max_fails=0; keepalive 64;"
        lines = NginxDirectives(
            http=f"upstream sessiongate {{ {upstream} }} include sessiongate/http/*.conf;",
            server="include sessiongate/server.conf;",
            # The location's `add_header X-User` cancels the add_header of the http block.
            static="set $sessiongate_app bench; include sessiongate/static.conf; "
            "include sessiongate/cache-control.conf;",
            proxy="set $sessiongate_app bench; include sessiongate/proxy.conf;",
            user="$sessiongate_user",
        )
        start_nginx(self.stack, lines)
        return gate

    def start_with_apache(self, modules: Sequence[str], extra: str) -> None:
        stack = self.stack
        gate = self.start_gate(tcp=True)
        (stack.dir / "sessiongate").mkdir()
        shutil.copy(ROOT / "apache/sessiongate.conf", stack.dir / "sessiongate")
        self._write_secret_conf("SessionGateSecret {}")
        shutil.copy(BUILD / "lib/mod_sessiongate.so", stack.dir)
        address = f"{HOST}:{stack.gate_port}"
        stack.render(
            "sessiongate.apache", "gate.conf", SOCKET=gate.socket, ADDRESS=address, EXTRA=extra
        )
        start_apache(stack, modules, stack.dir)

    def post(self, page: str, cookie: str, form: Mapping[str, str], source: str = HOST) -> Response:
        """Posts to one of the gate's pages, as a script would."""
        headers = {"Accept": "application/json", "Cookie": cookie}
        return fetch(self.stack.web_port, f"/_gate/{page}", headers, form, source)

    def sum_store_counters(self, *names: str) -> int:
        """Returns the sum of the memcached counters `names` over all nodes."""
        return sum(stats[name] for stats in map(Memcached.get_stats, self.nodes) for name in names)

    def _write_secret_conf(self, line_format: str) -> None:
        """Writes the web server's secret.conf, as sessiongate-setup does."""
        secret = self.run_command("key", "web-server-secret").strip()
        self.stack.write_file("sessiongate/secret.conf", line_format.format(secret) + "\n")

    def _write_config(self, name: str, listen: Sequence[str], settings: Settings) -> Path:
        def format_optional(key: str, value: int | None) -> str:
            return "" if value is None else f"{key} = {value}"

        lines = [
            f"listen = {json.dumps(listen)}",
            # Under root, the web server runs as nobody. Otherwise its user owns the socket.
            f'socket_group = "{grp.getgrgid(NOBODY.pw_gid).gr_name}"' if NOBODY else "",
            'key_file = "sessiongate.key"',
            format_optional("threads", settings.threads),
            "[store]",
            f"servers = {json.dumps([f'{HOST}:{node.port}' for node in self.nodes])}",
            format_optional("cache_sessions", settings.cache_sessions),
            "[app.bench]",
            'allow = ["*"]',
            "[[users]]",
            'type = "htpasswd"',
            'file = "users.htpasswd"',
            settings.extra_toml,
        ]
        path = self._dir / name
        path.write_text("\n".join(lines))
        path.chmod(0o600)
        return path
