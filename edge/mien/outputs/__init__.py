"""Where poses and pulses go besides the board: CSV files, pictures and video."""
