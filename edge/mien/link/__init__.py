"""The serial link to the board, and the virtual board that stands in for one."""
