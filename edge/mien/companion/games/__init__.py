"""Two reaction games, cooperation and competition, for two people or for one and an HMM partner."""
