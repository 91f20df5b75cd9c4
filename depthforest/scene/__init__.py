"""From a raw frame to the floor, each person's pixels, and who is who."""
