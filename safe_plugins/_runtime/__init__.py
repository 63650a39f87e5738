"""What stands between a checked call and the C interface. Nothing here names an operator."""
