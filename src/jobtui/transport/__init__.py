"""Running a shell script on the cluster's login node: here, over paramiko, or over the system's ssh."""
