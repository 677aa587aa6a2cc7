"""The three profiles: each turns one segment into a payload and back."""
