"""Keeps a diagnosis current by running again only the checks whose inputs have changed."""
