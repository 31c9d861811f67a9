# From documentation/ of github.com/osg-htc/user-documentation, read in December 2026: jobdurationcategory.md and
# starting-project.md at commit 116bfec, and file-transfer-via-htcondor.md at 0281dbb. The site may have changed since.
# No GPU models are listed: the pool's machines come and go, and HTCondor matches them without a list.
version: 1
description: The Open Science Pool, by its guide as read in December 2026
hosts: ["ap*.osg-htc.org"]
scheduler: htcondor
gpu_request: require_gpus
htcondor:
  shared_filesystem: false
  project_attribute: ProjectName # needed only for a project other than your default

qos:
  - {name: Medium, max_time: 20h}
  - name: Long
    longer_than: 20h
    max_time: 40h
    native: {+JobDurationCategory: '"Long"'}
    notice: The OSPool asks you to talk to its staff before running jobs that usually take more than 20h
