"""Tests of treatment effects that are clustered, and valid with few clusters."""

from analysis.effects.section import METHOD, add_effects
from analysis.effects.table import treatment_effects

__all__ = ["METHOD", "add_effects", "treatment_effects"]
