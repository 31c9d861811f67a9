"""The verbs that submit something. Each has a `prepare`, which changes nothing, and a `send`."""
