"""Making a submission from an earlier run: rerun, extend and move."""
