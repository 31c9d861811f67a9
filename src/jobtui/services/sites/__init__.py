"""Adding a cluster, checking against it, and sharing its profile and templates."""
