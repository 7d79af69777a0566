"""The MicroPython firmware. The host runs this same code as its virtual board."""
