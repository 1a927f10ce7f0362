"""What is known of one cluster right now, indexed in memory."""
