"""The REST API. Each module declares its routes with routing.py."""
