"""Looking at other people's jobs."""
