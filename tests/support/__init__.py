"""What tests share. Nothing here uses tfrkit's own code to make or judge data."""
