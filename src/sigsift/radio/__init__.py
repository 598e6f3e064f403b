"""Radio signals: making them, learning their modulations, and recognising them in recordings."""
