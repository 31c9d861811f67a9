"""Ways into a running job: a shell, a port, and ssh."""
