"""Users' points, labels and distance tables."""
