"""The syntax of .rss files and the entropy models behind it."""
