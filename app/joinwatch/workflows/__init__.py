"""What joinwatch does; the only way from the web layer to the cluster and the store."""
