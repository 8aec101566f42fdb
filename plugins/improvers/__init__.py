"""The built-in improvers, which turn action values into a policy."""
