"""From the bytes of a file to chunks of records: compression, containers, damage, indexes."""
