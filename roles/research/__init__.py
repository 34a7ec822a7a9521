"""The roles of `greensand research`, what they publish, and how their words are held to sources."""
