"""Workstation tools: the teacher, speech2head and its training."""
