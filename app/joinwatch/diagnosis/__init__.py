"""Why a node is stuck: pure rules, one subject a file."""
