"""What runs in the container of a Node project."""
