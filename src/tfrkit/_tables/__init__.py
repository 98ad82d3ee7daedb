"""Records as tables: Arrow, Parquet, JSON Lines and CSV."""
