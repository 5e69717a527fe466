"""`agent-sandbox run`: one turn in the current directory, through the public API alone."""
