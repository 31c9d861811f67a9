"""The cluster profiles, templates and GPU catalogue that ship with jobtui."""
