"""Reading Batch Shipyard's jobs.yaml."""
