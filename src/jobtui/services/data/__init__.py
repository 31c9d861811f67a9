"""What a run reads besides its code: the data that is sent for it, and the inputs that are on the cluster."""
