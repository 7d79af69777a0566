"""A large, slow, non-causal model that labels any speech with a face."""
