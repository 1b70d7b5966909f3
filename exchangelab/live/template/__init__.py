"""The files that a new study folder starts with."""
