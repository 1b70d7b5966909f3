"""The live lab against plain oTree. Run `python -m benchmarks.live`."""
