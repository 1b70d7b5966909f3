"""Speed beside other tools, and at ten times the usual size. Run with `make bench`."""
