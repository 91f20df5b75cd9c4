"""Furniture and clutter, and where they stand."""
