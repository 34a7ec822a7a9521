"""The sandbox image and the runner that lives in it."""
