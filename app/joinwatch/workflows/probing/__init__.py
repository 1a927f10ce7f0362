"""Handshakes with kubelets, to learn what they serve."""
