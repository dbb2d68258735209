"""Latency of the pages and commands, at two data sizes. Excludes authorization requests."""

import json
import time
from collections.abc import Callable
from typing import TypeVar

from ..report.results import SectionReport
from ..rig.client import Response, expect_status, fetch, get_cookie_header
from ..rig.comparison import Options, log_progress
from ..rig.gate import PASSWORD, Installation, make_user_names
from ..rig.load import Sample, compute_medians
from ..rig.processes import RigError
from ..rig.stack import Stack

T = TypeVar("T")


class OperationTimer:
    """Times each operation once. `scale` is 1 for the base size."""

    def __init__(self, installation: Installation, users: list[str], scale: int, round_index: int):
        self.milliseconds: Sample = {}
        self._installation = installation
        self._users = users
        self._scale = scale
        self._account = f"account{round_index}"

    def run(self) -> Sample:
        self._time_account_commands()
        self._time_session_commands()
        self._time_pages()
        self._time_operation("`serve`, until it listens", self._start_and_stop_gate)
        self._time_command("`check`", "check")
        self._time_command("`cluster status`", "cluster", "status")
        return self.milliseconds

    def _time_operation(self, label: str, operation: Callable[[], T]) -> T:
        started = time.perf_counter()
        result = operation()
        self.milliseconds[label] = 1000 * (time.perf_counter() - started)
        return result

    def _time_command(self, label: str, *arguments: str, stdin: str = "") -> str:
        return self._time_operation(
            label, lambda: self._installation.run_command(*arguments, stdin=stdin)
        )

    def _start_and_stop_gate(self) -> None:
        self._installation.stack.kill(self._installation.start_gate(name="another").server)

    def _create_sessions(self, user: str) -> None:
        """Creates `10 * scale - 1` sessions for `user`, who must have none."""
        self._installation.create_sessions([user] * (10 * self._scale - 1))

    def _require_sessions(self, user: str, count: int) -> None:
        actual_count = len(
            json.loads(self._installation.run_command("session", "list", user, "--json"))
        )
        if actual_count != count:
            raise RigError(f"{user} has {actual_count} sessions, expected {count}")

    def _time_account_commands(self) -> None:
        name = self._account
        self._time_command("`user add`", "user", "add", name, "--password-stdin", stdin=PASSWORD)
        self._time_command("`user list`", "user", "list")
        self._time_command("`token create`", "token", "create", name, "--app", "bench")
        self._time_command("`token list`", "token", "list")

    def _time_session_commands(self) -> None:
        name_count = 100 * self._scale
        self._time_command("`session create`, many", "session", "create", *self._users[:name_count])
        user = self._users[-1]
        self._create_sessions(user)
        self._time_command("`session create`, one", "session", "create", user)
        listing = json.loads(
            self._time_command("`session list`", "session", "list", user, "--json")
        )
        self._time_command("`session revoke ID`", "session", "revoke", listing[0]["id"])
        self._require_sessions(user, 10 * self._scale - 1)
        self._time_command("`session revoke --user`", "session", "revoke", "--user", user)
        self._require_sessions(user, 0)

    def _time_pages(self) -> None:
        installation, account = self._installation, self._account

        def time_get(label: str, page: str, cookie: str = "") -> None:
            port, headers = installation.stack.web_port, {"Cookie": cookie}
            expect_status(
                self._time_operation(label, lambda: fetch(port, f"/_gate/{page}", headers)),
                200,
                label,
            )

        def time_post(
            label: str, page: str, cookie: str, form: dict[str, str], status: int = 200
        ) -> Response:
            response = self._time_operation(label, lambda: installation.post(page, cookie, form))
            return expect_status(response, status, label)

        def time_login(label: str, name: str) -> str:
            self._create_sessions(name)
            form = {"username": name, "password": PASSWORD}
            return get_cookie_header(time_post(label, "login", "", form))

        time_get("Login page", "login")
        user = self._users[-2]
        cookie = time_login("Login, htpasswd (SHA-1)", user)
        time_get("`whoami`", "whoami", cookie)
        time_post("Logout", "logout", cookie, {})
        self._require_sessions(user, 10 * self._scale - 1)
        installation.run_command("session", "revoke", "--user", user)

        cookie = time_login("Login, account (argon2id)", account)
        time_get("Account page", "account", cookie)
        time_post("Log out everywhere", "account", cookie, {"everywhere": "yes"}, 303)
        self._require_sessions(account, 0)


def benchmark_features(options: Options, report: SectionReport) -> None:
    report.title = "Other operations"
    user_counts = {1: options.session_count // 10, 10: options.session_count}
    for scale, count in user_counts.items():
        log_progress(f"{count:,} users")
        users = make_user_names(count)
        with Stack() as stack:
            installation = Installation(stack, users)
            installation.start_with_nginx()
            report.samples[f"{scale}x"] = [
                OperationTimer(installation, users, scale, round_index).run()
                for round_index in range(options.round_count)
            ]
    base, large = map(compute_medians, report.samples.values())
    table = report.add_table("Operation", "Base size, ms", "Ten times, ms")
    for label in base:
        table.add_row(label, base[label], large[label])
    report.notes.append(
        f"The base size is an htpasswd file of {user_counts[1]:,} lines, 10 sessions for the "
        "user, and 100 names for `session create`. Each revocation includes a wait of one lease."
    )
