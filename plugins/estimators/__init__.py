"""From episodes to values."""
