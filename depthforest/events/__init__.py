"""From skeletons to what people do: postures, zones, built-in gestures and learned gestures."""
