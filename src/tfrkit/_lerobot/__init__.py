"""LeRobot folders, v3.0 and v2.1: read as RLDS episodes, and written from them."""
