"""Data families. A family takes its parameters and returns a Source, or raises InfeasibleError."""
