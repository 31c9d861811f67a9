"""What tasks have produced: metrics, files and lines of their logs."""
