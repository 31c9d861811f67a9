# Slurm 26.05 and HTCondor 25.14.
# shellcheck shell=bash disable=SC2034
suite=forky
packages+=,condor
mariadb_client_suite=bookworm
