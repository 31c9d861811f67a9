# From batchdocs.web.cern.ch: tutorial/exercise6b.html, in an undated copy read in December 2026, and
# concepts/service-limits.html, dated November 2019. The site may have changed since.
version: 1
description: CERN's batch service, by its guide as read in December 2026
hosts: ["lxplus*.cern.ch"]
scheduler: htcondor
htcondor:
  time_attributes: {MaxRuntime: 1s} # a job that outlasts it is removed, not held
assumed: {time: 20m, cpus: 1, memory: 2G, disk: 20G}

qos:
  - {name: standard, max_time: 7d}
  - name: extended
    longer_than: 7d
    notice: The longest job flavour that CERN describes is one week
