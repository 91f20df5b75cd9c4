"""Training of the people finder."""
