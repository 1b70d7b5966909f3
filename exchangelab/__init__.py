"""Experiments on cooperation and social exchange: lab sessions, pilots and model fits."""
