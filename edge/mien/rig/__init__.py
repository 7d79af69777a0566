"""From a pose to servo pulses: the rig file, the mapping and the limits."""
