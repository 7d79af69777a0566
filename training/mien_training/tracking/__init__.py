"""From videos and recordings to a corpus."""
