# From docs.nersc.gov, in undated copies read in December 2026: jobs/policy (the default QoS) and
# beginner-guide/nodetypesfig (the nodes). Also submit_pm.sh of github.com/NERSC/sc25-dl-tutorial at commit 2c1b226
# (-C gpu and QoS shared). That -C is required, and the features hbm40g and hbm80g, are not from those pages: many
# users' public job scripts agree on them. The limits of each QoS are left to the site's own check.
version: 1
description: NERSC's Perlmutter, as documented in 2025 and 2026
hosts: [perlmutter.nersc.gov, saul.nersc.gov, "*.perlmutter.nersc.gov"]
scheduler: slurm
compute: {container: shifter} # called as in doc/command/shifter.rst of github.com/NERSC/shifter at commit 692d38c

# The site picks the partition from the QoS and this feature.
cpu_jobs:
  native: {slurm: {constraint: cpu}}
gpu_jobs:
  native: {slurm: {constraint: gpu}}

gpu_request: constraint
gpus:
  - {name: a100-40gb, request: hbm40g}
  - {name: a100-80gb, request: hbm80g}

guessed: [qos] # the site has more
qos:
  - name: regular
  - {name: debug, default: true, only_when_named: true}
  - {name: shared, only_when_named: true}
