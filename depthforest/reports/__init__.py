"""What the reports of `study` and `analyse` share: an HTML page, SVG charts and JSON."""
