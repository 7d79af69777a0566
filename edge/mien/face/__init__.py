"""From audio to a pose: speech2head, expressions and idle life."""
