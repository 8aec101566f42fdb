"""From values to a policy."""
