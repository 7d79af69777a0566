"""The two files that go to the root of a board. They are in the package so that a wheel has them."""
