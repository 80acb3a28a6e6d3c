"""The models: each is a way to add text into the shared state."""
