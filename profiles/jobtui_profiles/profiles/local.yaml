version: 1
description: This machine, without a scheduler
scheduler: local
poll: 1s # it costs no scheduler anything
