"""What features hold: inference, statistics and parse specs."""
