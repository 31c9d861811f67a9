"""What a user does. The command line and the TUI both call these."""
