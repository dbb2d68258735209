"""Scaling with threads and gates. Uses FastCGI directly, so no web server is the bottleneck."""

import json
import time
from collections.abc import Sequence
from pathlib import Path

from ..report.results import SectionReport
from ..rig.comparison import BASE_SESSION_COUNT, Options, log_progress
from ..rig.gate import NATIVE_PROGRAM, Gate, Installation, Settings, make_user_names
from ..rig.load import Sample, Target, compute_medians
from ..rig.processes import CORES, run_program
from ..rig.stack import Stack


def _create_installation(stack: Stack) -> tuple[Installation, Path]:
    users = make_user_names(BASE_SESSION_COUNT)
    installation = Installation(stack, users)
    return installation, Target(stack, installation.create_sessions(users)).logins_file


def _measure_gates(
    installation: Installation, logins: Path, gates: Sequence[Gate], seconds: int
) -> Sample:
    stack = installation.stack

    def read_counters() -> Sample:
        return stack.get_cpu_seconds() | {
            "keys": installation.sum_store_counters("cmd_get"),
            "writes": installation.sum_store_counters("cmd_set", "cmd_touch"),
            "time": time.monotonic(),
        }

    before = read_counters()
    sockets = [gate.socket for gate in gates]
    sample: Sample = json.loads(
        run_program([NATIVE_PROGRAM, "ask", logins, str(seconds), *sockets])
    )
    deltas = {name: value - before[name] for name, value in read_counters().items()}
    return sample | {
        name: deltas[name] / deltas["time"] for name in deltas.keys() - {"time", "web"}
    }


def benchmark_threads(options: Options, report: SectionReport) -> None:
    report.title = "More threads"
    counts = [count for count in (1, 2, 4, 8, 16) if count <= max(2, len(CORES))]
    with Stack() as stack:
        installation, logins = _create_installation(stack)
        gates = {
            count: installation.start_gate(Settings(threads=count), f"gate{count}")
            for count in counts
        }
        for gate in gates.values():
            _measure_gates(installation, logins, [gate], 1)
        installation.wait_for_startup_repair()
        for _ in range(options.round_count):
            for count, gate in gates.items():
                sample = _measure_gates(installation, logins, [gate], options.seconds)
                report.samples.setdefault(str(count), []).append(sample)
    table = report.add_table("`threads`", "Checks/s", "Gate's cores", "Client's cores")
    for label, samples in report.samples.items():
        median = compute_medians(samples)
        table.add_row(label, median["rate"], median["gate"], median["client"])


def benchmark_gates(options: Options, report: SectionReport) -> None:
    report.title = "More gates"
    table = report.add_table(
        "Gates", "Checks/s", "Keys read/s", "Writes/s", "memcached, % of a core"
    )
    with Stack() as stack:
        installation, logins = _create_installation(stack)
        running: list[Gate] = []
        for count in (1, 2, 4, 8):
            log_progress(f"gates: {count}")
            while len(running) < count:
                running.append(installation.start_gate(name=f"gate{len(running)}"))
            _measure_gates(installation, logins, running, 2)
            installation.wait_for_startup_repair()
            sample = _measure_gates(installation, logins, running, options.seconds)
            report.samples[str(count)] = [sample]
            cells = sample["rate"], sample["keys"], sample["writes"], 100 * sample["store"]
            table.add_row(str(count), *cells)
    report.notes.append("The store's figures are sums over its three nodes.")
