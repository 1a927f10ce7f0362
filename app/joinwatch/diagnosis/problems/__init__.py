"""Pure rules that find problems in a cluster's view and its audit events."""
