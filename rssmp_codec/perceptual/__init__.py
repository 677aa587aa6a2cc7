"""What the listening profile does around the pursuit."""
