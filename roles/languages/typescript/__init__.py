"""What the roles know of TypeScript. Its own compiler parses it, in a sandbox."""
