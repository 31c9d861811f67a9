"""Reading HTCondor submit files and DAGs, without the HTCondor bindings."""
