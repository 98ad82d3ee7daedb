"""Any protobuf message through the core's decoder: which fields, by what plan, in what form."""
