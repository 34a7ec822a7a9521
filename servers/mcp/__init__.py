"""`greensand mcp`: the sandbox and the workflows as tools for another agent."""
