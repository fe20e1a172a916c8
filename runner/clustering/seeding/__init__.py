"""Seedings. A seeding takes (batch, k, draws) and returns the rows (trials, k) of the first centres."""
