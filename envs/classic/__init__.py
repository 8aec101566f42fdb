"""Compilable ports ("twins") of Gymnasium's classic control environments."""
