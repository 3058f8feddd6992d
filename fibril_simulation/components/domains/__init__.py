"""Rules of the world or the game: one module for each `type`."""
