"""Where a job would start soonest, and moving it there."""
