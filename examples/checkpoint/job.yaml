# Work that is too long for one job. It is asked to save before its time is up, and is queued again.
name: primes
command: python3 primes.py --seconds 150
resources: {memory: 1G, time: 2m}   # for each part
checkpoint:                         # or just `true`
  signal: USR1                      # asks the program to save
  before: 30s
  exit_code: 85                     # with which it says that it has
  times: 10
files:
  upload: primes.py
  outputs: [primes.json]
