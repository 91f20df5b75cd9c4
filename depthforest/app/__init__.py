"""What the commands run: the tracking loop, windows, inspection, the demo and the benchmark."""
