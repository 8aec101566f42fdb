"""Learning from logs of past decisions."""
