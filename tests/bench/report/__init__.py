"""The sections' results, as text, JSON, Markdown and a chart."""
