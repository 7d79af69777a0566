"""Knowing who is there, from photos or a camera. It is for a greeting, and is no authentication."""
