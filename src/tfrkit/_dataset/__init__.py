"""A dataset: its options, its passes over the data, and the public class."""
