"""From a box of parts to a moving head: the first settings, the calibration and the checks."""
