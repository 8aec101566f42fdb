"""The former home of `Encoder` and `Decoder`, until nothing imports them from here."""

from .encoding import Decoder, Encoder

__all__ = ["Decoder", "Encoder"]
