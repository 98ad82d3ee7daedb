"""What features there are."""
