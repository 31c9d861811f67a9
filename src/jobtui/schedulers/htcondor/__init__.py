"""HTCondor, through its command-line tools or its Python bindings."""
