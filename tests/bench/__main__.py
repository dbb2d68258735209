"""Runs the benchmarks (`make bench`), or publishes their results (`make bench-report`)."""

import argparse
import os
import signal
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from .report import markdown, page
from .report.results import SectionReport, load_reports, save_report
from .rig.comparison import BASE_SESSION_COUNT, Options
from .rig.processes import CORES, Placement, RigError
from .rig.stack import BUILD
from .sections import CONTENDERS, DEFAULT_SECTIONS, SECTIONS


def _make_list_parser(choices: Sequence[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = text.replace(",", " ").split()
        if not names or not set(names) <= set(choices):
            raise argparse.ArgumentTypeError(f"choose from {', '.join(choices)}")
        return names

    return parse


def _make_integer_parser(minimum: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or int(text) < minimum:
            raise argparse.ArgumentTypeError(f"expected an integer of at least {minimum}")
        return int(text)

    return parse


def _parse_arguments() -> argparse.Namespace:
    placements = [placement.value for placement in Placement]
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("--only", type=_make_list_parser(list(SECTIONS)), default=DEFAULT_SECTIONS)
    parser.add_argument("--contenders", type=_make_list_parser(CONTENDERS), default=[])
    parser.add_argument("--cores", type=_make_list_parser(placements), default=placements)
    parser.add_argument("--rounds", type=_make_integer_parser(1), default=3)
    parser.add_argument("--seconds", type=_make_integer_parser(1), default=2)
    parser.add_argument(
        "--sessions", type=_make_integer_parser(2 * BASE_SESSION_COUNT), default=100_000
    )
    parser.add_argument("--results", type=Path, default=BUILD / "bench.json")
    parser.add_argument("--publish", type=Path, metavar="PAGE", help="run nothing; rewrite PAGE")
    return parser.parse_args()


def _run_section(name: str, options: Options, results: Path) -> bool:
    print(f"{name}:", file=sys.stderr, flush=True)
    os.sched_setaffinity(0, CORES)
    report = SectionReport(
        setting=f"`make bench ONLY={name} ROUNDS={options.round_count} SECONDS={options.seconds}`, "
        f"{page.describe_machine()}."
    )
    started = time.monotonic()
    try:
        SECTIONS[name](options, report)
    except (RigError, OSError) as error:
        print(f"FAILED {name}: {error}\n", flush=True)
        return False
    print(f"  took {time.monotonic() - started:.0f} s\n", file=sys.stderr, flush=True)
    print(markdown.format_section(report), flush=True)
    save_report(results, name, report)
    return True


def _publish_results(results: Path, page_path: Path) -> None:
    reports = load_reports(results)
    if not reports:
        raise RigError(f"{results} has no results; run `make bench` first")
    page.publish([reports[name] for name in SECTIONS if name in reports], page_path)


def main() -> None:
    arguments = _parse_arguments()
    if arguments.publish:
        _publish_results(arguments.results, arguments.publish)
        return
    for signal_number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(signal_number, signal.default_int_handler)  # Cleanup stops the servers.
    os.umask(0o022)  # Servers that run as another user must read their files.
    placements = [Placement(name) for name in dict.fromkeys(arguments.cores)]
    options = Options(
        arguments.rounds, arguments.seconds, placements, arguments.contenders, arguments.sessions
    )
    failed = [name for name in arguments.only if not _run_section(name, options, arguments.results)]
    if failed:
        raise RigError(f"failed: {', '.join(failed)}")


try:
    main()
except RigError as failure:
    sys.exit(f"bench: {failure}")
except KeyboardInterrupt:
    sys.exit(130)
