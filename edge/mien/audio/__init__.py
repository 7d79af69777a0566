"""Sound in: sources, resampling and features. The count of 16 kHz samples is Mien's one clock."""

RATE_HZ = 16_000
FRAME_HZ = 50
FRAME_S = 1 / FRAME_HZ
FRAME_SAMPLES = RATE_HZ // FRAME_HZ
