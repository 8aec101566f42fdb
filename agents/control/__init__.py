"""The algorithm, and nothing else. Start at `loop`."""
