"""Reading and writing files: our own YAML, and the job files of other tools."""
