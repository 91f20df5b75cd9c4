"""Where skeletons go: one module a format, each a `base.Sink`."""
