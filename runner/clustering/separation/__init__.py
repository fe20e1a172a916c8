"""Separation criteria. A criterion takes a Partition and returns a Verdict for each trial.

Its traits are `proves`, which is "unique optimum", "optimum" or None, and `decidable`: whether a partition
that meets it must be a cut of the single-linkage tree, so that a failed cut proves that none exists.
"""
