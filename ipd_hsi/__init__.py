"""The iterated prisoner's dilemma, at any of the five information levels. An oTree app."""
