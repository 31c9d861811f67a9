"""What is kept: profiles, templates and the record of each run."""
