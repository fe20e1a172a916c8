"""axiomsweep: a distributed experiment runner for clustering research."""
