"""Working out what a run needs installed or pulled."""
