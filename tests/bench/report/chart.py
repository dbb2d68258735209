"""A bar chart in SVG. It has an opaque background, so it is legible on any page."""

from collections.abc import Sequence
from html import escape

from .results import SectionReport

WIDTH, MARGIN, ROW_HEIGHT = 760, 20, 26
BARS_START, MAX_BAR_WIDTH = 230, 450
STYLE = """
  text { font: 13px system-ui, sans-serif; fill: #1f2328 }
  .title { font-size: 15px; font-weight: 600 }
  .page { fill: #fff } .ours { fill: #0b62d6 } .peer { fill: #9aa4b0 }
  @media (prefers-color-scheme: dark) {
    text { fill: #e6edf3 }
    .page { fill: #0d1117 } .ours { fill: #58a6ff } .peer { fill: #59636e }
  }
"""


def render_chart(sections: Sequence[SectionReport]) -> str:
    """Returns an SVG with one group of bars per section. Each group has its own scale."""
    shapes = []
    top = MARGIN
    for section in sections:
        title = escape(f"{section.title}: requests a second")
        shapes.append(f'<text class="title" x="{MARGIN}" y="{top + 14}">{title}</text>')
        top += ROW_HEIGHT + 4
        for name, rate in sorted(section.bars.items(), key=lambda bar: -bar[1]):
            length = max(1, round(MAX_BAR_WIDTH * rate / max(section.bars.values())))
            css_class = "ours" if name.startswith("sessiongate") else "peer"
            shapes += [
                f'<text x="{BARS_START - 10}" y="{top + 14}" text-anchor="end">'
                f"{escape(name)}</text>",
                f'<rect class="{css_class}" x="{BARS_START}" y="{top}" width="{length}" height="18"'
                ' rx="2"/>',
                f'<text x="{BARS_START + length + 8}" y="{top + 14}">{rate:,.0f}</text>',
            ]
            top += ROW_HEIGHT
        top += MARGIN - 4
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{top}"'
        f' viewBox="0 0 {WIDTH} {top}" role="img">',
        "<title>Requests a second through sessiongate and its peers</title>",
        f"<style>{STYLE}</style>",
        '<rect class="page" width="100%" height="100%" rx="6"/>',
        *shapes,
        "</svg>",
    ]
    return "\n".join(lines) + "\n"
