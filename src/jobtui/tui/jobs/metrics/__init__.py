"""Metrics on the Jobs screen: in the table of tasks, on rows, and in the tabs."""
