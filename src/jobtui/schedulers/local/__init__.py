"""This machine: for trying a spec before a cluster sees it."""
