"""What a research run delivers: the report in Markdown and HTML, its charts and scripts."""
