"""Compose, submit and watch HTCondor and Slurm jobs."""
