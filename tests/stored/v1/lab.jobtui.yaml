# A jobtui profile and its templates. Import it with: jobtui profile import FILE
# Left out: templates.train.env.API_KEY
version: 1
profile:
  name: shared
  scheduler: htcondor
  ssh:
    host: login.example.org:2200
  job_setup: . /opt/lab/env.sh
templates:
  train:
    command: python train.py
    resources:
      time: 4h
