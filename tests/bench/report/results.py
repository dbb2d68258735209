"""The results of one section, and the JSON file that stores all sections."""

import dataclasses
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


def format_number(value: float) -> str:
    """Formats `value` with about three significant digits and no exponent."""
    return f"{value:,.{0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 2}f}"


@dataclass
class Table:
    headings: list[str]
    rows: list[list[str]] = field(default_factory=list)

    def add_row(self, *cells: str | float) -> None:
        self.rows.append([cell if isinstance(cell, str) else format_number(cell) for cell in cells])


@dataclass(frozen=True)
class Goal:
    """A measured value, with an optional lower or upper bound."""

    measure: str
    value: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None


@dataclass
class SectionReport:
    title: str = ""
    setting: str = ""  # The command line, date and machine.
    tables: list[Table] = field(default_factory=list)
    goals: list[Goal] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    bars: dict[str, float] = field(default_factory=dict)  # Requests per second, for the chart.
    samples: dict[str, list[dict[str, float]]] = field(default_factory=dict)

    def add_table(self, *headings: str) -> Table:
        self.tables.append(Table(list(headings)))
        return self.tables[-1]

    def add_goal(
        self,
        measure: str,
        value: float,
        unit: str,
        at_least: float | None = None,
        at_most: float | None = None,
    ) -> None:
        self.goals.append(Goal(measure, value, unit, at_least, at_most))


def _parse_report(fields: dict[str, Any]) -> SectionReport:
    tables = [Table(**table) for table in fields["tables"]]
    goals = [Goal(**goal) for goal in fields["goals"]]
    return dataclasses.replace(SectionReport(**fields), tables=tables, goals=goals)


def load_reports(path: Path) -> dict[str, SectionReport]:
    sections = json.loads(path.read_text()) if path.exists() else {}
    return {name: _parse_report(fields) for name, fields in sections.items()}


def save_report(path: Path, name: str, report: SectionReport) -> None:
    """Replaces section `name` in the file at `path`, and keeps the other sections."""
    sections = load_reports(path) | {name: report}
    fields = {name: dataclasses.asdict(section) for name, section in sections.items()}
    path.write_text(json.dumps(fields, indent=1) + "\n")
