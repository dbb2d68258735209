"""Formats results as Markdown, with aligned columns for terminal output."""

import re
import textwrap
from collections.abc import Sequence

from .results import Goal, SectionReport, Table, format_number


def _is_numeric(cells: Sequence[str]) -> bool:
    return any(cells) and all(re.match(r"-?\d|$", cell) for cell in cells)


def _format_table(table: Table) -> str:
    columns = list(zip(table.headings, *table.rows, strict=True))
    widths = [max(4, *map(len, column)) for column in columns]
    numeric = [_is_numeric(column[1:]) for column in columns]

    def format_row(cells: Sequence[str]) -> str:
        padded = (
            cell.rjust(width) if is_numeric else cell.ljust(width)
            for cell, width, is_numeric in zip(cells, widths, numeric)
        )
        return f"| {' | '.join(padded)} |"

    separator = ["-" * (width - 1) + "-:"[is_numeric] for width, is_numeric in zip(widths, numeric)]
    return "\n".join(map(format_row, [table.headings, separator, *table.rows]))


def _make_goal_table(goals: Sequence[Goal]) -> Table:
    table = Table(["Measure", "Result", "Goal", "Met"])
    for goal in goals:
        bound, met = "", None
        if goal.at_least is not None:
            bound, met = f"at least {goal.at_least:g}{goal.unit}", goal.value >= goal.at_least
        if goal.at_most is not None:
            bound, met = f"at most {goal.at_most:g}{goal.unit}", goal.value <= goal.at_most
        met_text = "" if met is None else "yes" if met else "**no**"
        table.add_row(goal.measure, format_number(goal.value) + goal.unit, bound, met_text)
    return table


def format_section(report: SectionReport) -> str:
    tables = [table for table in [*report.tables, _make_goal_table(report.goals)] if table.rows]
    paragraphs = [textwrap.fill(text, 100) for text in [*report.notes, report.setting]]
    return "\n\n".join([f"### {report.title}", *map(_format_table, tables), *paragraphs]) + "\n"
