"""People, rooms and cameras put together into labelled stills and sequences."""
