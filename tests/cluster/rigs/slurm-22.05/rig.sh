# Slurm 22.05, without HTCondor.
# shellcheck shell=bash disable=SC2034
suite=bookworm
