"""Arrays in, arrays out. Nothing here knows an item model or a file."""
