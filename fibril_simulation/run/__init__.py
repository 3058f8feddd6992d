"""One whole run: recording, expectations and replay."""
