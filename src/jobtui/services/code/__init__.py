"""A run's code: choosing its files, sending them, and recording and comparing what ran."""
