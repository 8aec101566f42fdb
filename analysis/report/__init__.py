"""One HTML file, which works offline, for a run, an agent or a study."""

from .writing import write_report

__all__ = ["write_report"]
