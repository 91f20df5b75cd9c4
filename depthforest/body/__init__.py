"""One person over time: the filter, and the rotations of their bones."""
