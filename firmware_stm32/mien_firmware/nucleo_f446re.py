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
LINK_UART = 3
LINK_PINS = ("PB10", "PC5")  # TX and RX, which MicroPython's build for the board fixes
POWER_ENABLE = "PB12"
STOP_SWITCH = "PC4"
RAIL_ADC = "PC0"
BUTTONS = ("PC2", "PC3")
CUE_LIGHT = "PC10"
PCA9685_I2C = 1
PCA9685_PINS = ("PB8", "PB9")  # SCL and SDA, fixed likewise
PCA9685_DISABLE = "PC11"  # to the chips' OE
