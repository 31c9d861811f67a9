"""Frozen, typed values. No I/O."""
