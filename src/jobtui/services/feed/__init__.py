"""The one poller behind the screens, and the answers that they share."""
