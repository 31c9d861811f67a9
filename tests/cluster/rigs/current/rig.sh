# Slurm 24.11 and HTCondor 23.9. Every test runs here.
# shellcheck shell=bash disable=SC2034
suite=trixie
packages+=,condor
# slurmdbd cannot query through this suite's MariaDB client library (a column limit of 0).
mariadb_client_suite=bookworm
