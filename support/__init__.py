"""Plumbing that knows no reinforcement learning: files, tables, executors and users' modules."""
