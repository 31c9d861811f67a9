"""Why a job waits or failed, and when and where it would start."""
