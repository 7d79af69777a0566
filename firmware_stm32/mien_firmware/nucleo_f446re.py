"""The pin map of the NUCLEO-F446RE."""

# Pin, timer and timer channel, by servo channel. Without the P, "A2" would be Arduino's A2, which is PA4.
SERVOS = (
    ("PA8", 1, 1),
    ("PA9", 1, 2),
    ("PA10", 1, 3),
    ("PA11", 1, 4),
    ("PA15", 2, 1),
    ("PB3", 2, 2),
    ("PB2", 2, 4),
    ("PB4", 3, 1),
    ("PB5", 3, 2),
    ("PB0", 3, 3),
    ("PB1", 3, 4),
    ("PB6", 4, 1),
    ("PB7", 4, 2),
    ("PB8", 4, 3),
    ("PB9", 4, 4),
    ("PA0", 5, 1),
    ("PA1", 5, 2),
    ("PC6", 8, 1),
    ("PC7", 8, 2),
    ("PC8", 8, 3),
    ("PC9", 8, 4),
    ("PB14", 12, 1),
    ("PB15", 12, 2),
    ("PA6", 13, 1),
    ("PA7", 14, 1),
)
LINK_UART = 3  # TX on PB10, RX on PC5
POWER_ENABLE = "PB12"
STOP_SWITCH = "PC4"
