"""Reading a table of sweep parameters."""
