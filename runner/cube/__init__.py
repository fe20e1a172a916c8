"""The Zarr store: layout, identity, lock, commit and summaries."""
