"""Fitting models to people, and comparing them on people that they were not fitted to."""
