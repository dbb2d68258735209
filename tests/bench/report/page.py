"""Writes the results into docs/performance.md."""

import datetime
import platform
import re
from collections.abc import Sequence
from pathlib import Path

from ..rig.processes import CORES, RigError
from . import markdown
from .chart import render_chart
from .results import SectionReport

BEGIN = "<!-- `make bench-report` writes from here... -->"
END = "<!-- ...to here. -->"


def describe_machine() -> str:
    """Returns today's date and this machine's CPU, memory size and operating system."""
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    kib = int(Path("/proc/meminfo").read_text().split()[1])
    cores = f"{len(CORES)} cores of {model[1] if model else platform.machine()}"
    system = platform.freedesktop_os_release()["PRETTY_NAME"]
    return f"{datetime.date.today()}, {cores}, {kib / 2**20:.0f} GiB, {system}"


def publish(sections: Sequence[SectionReport], page: Path) -> None:
    """Rewrites `page` between BEGIN and END, and the SVG chart of the same base name."""
    before, _, rest = page.read_text().partition(BEGIN)
    _, end, after = rest.partition(END)
    if not end:
        raise RigError(f"{page} needs the line {BEGIN} and, below it, {END}")
    parts = [markdown.format_section(section) for section in sections]
    if charted := [section for section in sections if section.bars]:
        image = page.with_suffix(".svg")
        image.write_text(render_chart(charted))
        parts.insert(0, f"![Requests a second through sessiongate and its peers]({image.name})\n")
    page.write_text("\n".join([before + BEGIN + "\n", *parts, END + after]))
