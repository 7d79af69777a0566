"""The mood: emotions stimulate it, and left alone it drifts home."""
