"""Studying moods: the experiments of the papers, and fitting a personality to a survey."""
