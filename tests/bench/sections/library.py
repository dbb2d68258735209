"""Latency of the C++ library, compared with one plain libmemcached get."""

import json
import os

from ..report.results import SectionReport
from ..rig.comparison import Options
from ..rig.gate import NATIVE_PROGRAM, Installation
from ..rig.load import compute_medians
from ..rig.processes import CORES, run_program
from ..rig.stack import Stack


def benchmark_library(options: Options, report: SectionReport) -> None:
    report.title = "The library"
    with Stack() as stack:
        installation = Installation(stack)
        for node in installation.nodes:
            node.server.pin(CORES[1:] or CORES)
        os.sched_setaffinity(0, CORES[:1])
        argv = ["library", str(installation.config), str(options.round_count)]
        samples = [json.loads(line) for line in run_program([NATIVE_PROGRAM, *argv]).splitlines()]
    report.samples["microseconds"] = samples
    median = compute_medians(samples)
    table = report.add_table("Call", "µs")
    for label, microseconds in median.items():
        table.add_row(label, f"{microseconds:.3f}" if microseconds < 1 else microseconds)

    plain_get = median["Plain libmemcached get"]
    cached = median["Cached check, over 10,000 sessions"]
    report.add_goal(
        "Cached checks in the time of one plain get", plain_get / cached, "x", at_least=260
    )
    report.add_goal(
        "Uncached check, in plain gets", median["Uncached check"] / plain_get, "x", at_most=1.5
    )
    report.add_goal("Login, in plain gets", median["Login"] / plain_get, "x", at_most=4)
    parallel_gets = median["Plain gets from three nodes at once"]
    report.add_goal("Parallel gets from three nodes, in plain gets", parallel_gets / plain_get, "x")
    repeat_login = median["Login of a user who has a session"]
    report.add_goal(
        "Login of a user who has a session, in plain gets", repeat_login / plain_get, "x"
    )
