"""What a run takes from memory, and leaves in it."""
