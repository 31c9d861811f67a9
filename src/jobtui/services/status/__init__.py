"""What has become of runs and their tasks: states, logs and usage."""
