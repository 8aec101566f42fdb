"""Environments with a known model."""
