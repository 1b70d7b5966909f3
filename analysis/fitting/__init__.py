"""Fitting models to people, and comparing them on people that they were not fitted to."""

from analysis.fitting.report import write_fit
from analysis.fitting.results import Fit
from analysis.fitting.run import fit

__all__ = ["Fit", "fit", "write_fit"]
