"""Where a model fails: its bots play the data's design freely, and their range of results is laid over the data."""

from analysis.falsification.compare import Falsification, falsify
from analysis.falsification.section import add_falsification, failures

__all__ = ["Falsification", "add_falsification", "failures", "falsify"]
