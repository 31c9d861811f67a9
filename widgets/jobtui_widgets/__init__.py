"""Reusable Textual widgets over plain data."""
