"""Searches that prove a partition to be the cheapest. Each counts its work in nodes, never in seconds."""
