"""The gRPC edge. Protobuf stops here: everything below takes and returns plain values."""
