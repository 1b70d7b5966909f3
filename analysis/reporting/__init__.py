"""One self-contained HTML report, with its tables as CSV and its figures as SVG."""

from analysis.reporting.report import Report, report_folder
from analysis.reporting.style import COLOURS, GREY, INK, colour, legend, line_style
from analysis.reporting.words import listing, number, proportion

__all__ = [
    "COLOURS",
    "GREY",
    "INK",
    "Report",
    "colour",
    "legend",
    "line_style",
    "listing",
    "number",
    "proportion",
    "report_folder",
]
