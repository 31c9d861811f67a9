# Slurm 20.11, without HTCondor. Its Python is too old for jobtui, so tests come over SSH.
# shellcheck shell=bash disable=SC2034
suite=bullseye

install_jobtui() { :; }
