"""Runs that jobtui makes up: replays and the demo."""
