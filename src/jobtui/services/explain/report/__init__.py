"""One text about a job, for a help desk."""
