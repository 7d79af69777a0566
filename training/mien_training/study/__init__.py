"""Fitting the games' partner, and analysing a study. Research tools: they make no diagnosis."""
