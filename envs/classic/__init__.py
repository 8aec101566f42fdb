"""Native twins of Gymnasium's classic control."""
