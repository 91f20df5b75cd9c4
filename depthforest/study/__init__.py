"""`depthforest study`: how a forest's error depends on its settings, and what it looks at."""
