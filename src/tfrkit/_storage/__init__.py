"""Inputs (files, folders, globs, shard sets, URLs, stdin) and all-or-nothing outputs."""
