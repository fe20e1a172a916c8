"""The mathematics: data, seedings, algorithms, transforms, separation and bounds."""
