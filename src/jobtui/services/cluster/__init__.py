"""The connection to a profile's cluster, and to several at once."""
