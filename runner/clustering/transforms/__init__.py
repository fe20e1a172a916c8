"""Transforms. A transform takes (batch, labels, draws) and returns the changed batch and, for each trial,
whether a valid transform exists. λ = 1 changes nothing. Labels are a partition with no noise and no gaps.

The trait `class` names the class that a transform stays in, as a key of `classes.CLASSES`.
"""
