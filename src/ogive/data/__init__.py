"""Reading tables, keying answers, and blocks of responses."""
