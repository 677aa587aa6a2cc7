"""The rssmp audio codec."""
