"""Judging a spec against a profile, and explaining a job. Pure."""
