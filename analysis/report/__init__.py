"""One HTML file, which works offline, for an agent, a run, a study, a rule or a comparison."""

from .writing import write_report

__all__ = ["write_report"]
