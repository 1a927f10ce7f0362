"""Pure rules that tell how a node joined."""
