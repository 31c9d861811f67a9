"""Sending a run to its scheduler, exactly once."""
