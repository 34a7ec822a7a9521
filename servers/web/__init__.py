"""`greensand serve`: a web page for one person, on their own machine."""
