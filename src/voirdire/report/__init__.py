"""What a person reads: the terminal, Markdown, HTML and tidy tables."""
