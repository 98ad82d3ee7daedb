"""Object stores, HDFS and web servers: one policy for faults over a client for each."""
