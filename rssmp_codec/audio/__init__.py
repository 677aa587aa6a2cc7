"""Sound files and their tags, in and out."""
