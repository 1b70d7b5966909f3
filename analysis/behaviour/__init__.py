"""Descriptive statistics of play, computed in the same way for people and for bots."""
