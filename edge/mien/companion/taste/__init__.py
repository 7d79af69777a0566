"""Learning what an owner likes: an interactive genetic algorithm, and an RBF network for when they tire."""
