"""From planned trials to Dask tasks to committed results."""
