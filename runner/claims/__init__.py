"""The statements of the two papers, each with the computation that tries it."""
