"""Tells people of root causes, and sends the ledger to a SIEM."""
