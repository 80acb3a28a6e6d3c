"""The additive state that every model shares: integer rows, keyed by word."""
