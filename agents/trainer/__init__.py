"""What runs the algorithm: engines, random streams, interrupts and faults."""
