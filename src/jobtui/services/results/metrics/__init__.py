"""Metrics: where tasks leave them, and reading what is new."""
