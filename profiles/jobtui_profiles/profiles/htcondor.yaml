version: 1
description: Any HTCondor pool, from its access point; no limits are checked
scheduler: htcondor
