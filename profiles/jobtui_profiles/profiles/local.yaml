version: 1
description: This machine, without a scheduler
scheduler: local
