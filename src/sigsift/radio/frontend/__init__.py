"""From samples to the measures of each signal in them. Training and recognition both pass through here."""
