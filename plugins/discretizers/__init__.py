"""From observations to cells."""
