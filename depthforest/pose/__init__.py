"""From one person's pixels to a skeleton."""
