"""Rules, payoffs, what a seat sees at each level, and the trace format."""
