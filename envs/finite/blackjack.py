"""Blackjack with an endless deck (Sutton & Barto, example 5.1)."""

import functools
import itertools
from collections import defaultdict
from typing import Any, ClassVar, NamedTuple

import attrs
import gymnasium
import numpy as np

from ...core import Floats, InputError, Model, compilable, integer, validated_field
from ...core.errors import numbers
from ..classic.twins import gymnasium_original, gymnasium_picture
from .sampled import Sampled

CARDS = {card: (4 if card == 10 else 1) / 13 for card in range(1, 11)}


class Hand(NamedTuple):
    """A hand of cards, reduced to what affects the game."""

    total: int = 0
    usable_ace: bool = False
    natural: bool = False
    """21 from the first two cards. The player cannot see this in the observation."""

    def plus(self, card: int, second: bool = False) -> "Hand":
        """The hand with one more card. Only the `second` card can make a natural."""
        hard, ace = self.total - 10 * self.usable_ace + card, self.usable_ace or card == 1
        usable = ace and hard + 10 <= 21
        total = hard + 10 * usable
        return Hand(total, usable, second and total == 21)


@functools.cache
def _dealer_hands(hand: Hand, second: bool = True) -> dict[Hand, float]:
    """The probability of each final hand of a dealer, who draws below 17."""
    if hand.total >= 17:
        return {hand: 1.0}
    ends: dict[Hand, float] = defaultdict(float)
    for card, chance in CARDS.items():
        for end, later in _dealer_hands(hand.plus(card, second), False).items():
            ends[end] += chance * later
    return ends


def blackjack_model(sab: bool = True, natural: bool = False) -> Model:
    """The model of Blackjack-v1. The arguments are its options for how a natural is paid."""

    def payout(player: Hand, dealer: Hand) -> float:
        if sab and player.natural and not dealer.natural:
            return 1.0
        result = 1.0 if dealer.total > 21 else float(np.sign(player.total - dealer.total))
        return 1.5 if natural and not sab and player.natural and result == 1 else result

    hands = [Hand(total) for total in range(4, 32)] + [Hand(total, True) for total in range(12, 22)]
    states = [(hand, shown) for hand in (*hands, Hand(21, True, True)) for shown in CARDS]
    number = {state: index for index, state in enumerate(states)}
    table, start = [], np.zeros(len(states))
    for hand, shown in states:
        here = number[hand, shown]
        if hand.total > 21:
            table.append([[(1.0, here, 0.0, True)]] * 2)
            continue
        payouts: dict[float, float] = defaultdict(float)
        for dealer, chance in _dealer_hands(Hand().plus(shown)).items():
            payouts[payout(hand, dealer)] += chance
        drawn = [(chance, hand.plus(card)) for card, chance in CARDS.items()]
        stick = [(chance, here, reward, True) for reward, chance in payouts.items()]
        hit = [(p, number[h, shown], -float(h.total > 21), h.total > 21) for p, h in drawn]
        table.append([stick, hit])
    for first, second, shown in itertools.product(CARDS, repeat=3):
        hand = Hand().plus(first).plus(second, second=True)
        start[number[hand, shown]] += CARDS[first] * CARDS[second] * CARDS[shown]
    observations = [(hand.total, shown, hand.usable_ace) for hand, shown in states]
    return Model.from_table(table, start, observations=observations)


def _observation(name: str, value: Any) -> list[int]:
    return [integer(f"Each part of {name}", part) for part in numbers(name, value).ravel().tolist()]


@compilable(strict=True)
@attrs.define(eq=False)
class Blackjack(Sampled):
    """Stick (0) or hit (1), seeing (sum, dealer's card, usable ace). The twin of Blackjack-v1.

    Args:
        start: the first observation. By default, the cards are dealt.
    """

    start: list[int] | None = validated_field(None, _observation)

    gym_id: ClassVar[str] = "Blackjack-v1"
    axis_names: ClassVar[tuple[str, ...]] = ("sum", "dealer", "usable_ace")
    action_names: ClassVar[tuple[str, ...]] = ("stick", "hit")

    @property
    def observation_space(self) -> gymnasium.Space[Any]:
        return gymnasium_original(self.gym_id).observation_space

    def build(self) -> Model:
        model = blackjack_model()
        if self.start is None:
            return model
        same = np.array([row == self.start for row in model.observations.tolist()]) & model.live
        if not same.any():
            raise InputError(f"start must be a (sum, dealer's card, usable ace), not {self.start}.")
        return attrs.evolve(model, start=np.arange(model.states) == same.argmax())

    def render(self, observation: Floats) -> Any:
        total, shown, usable = map(int, observation)
        return gymnasium_picture(
            self.gym_id,
            player=[1, total - 11] if usable else [total],
            dealer=[shown],
            dealer_top_card_value_str={1: "A", 10: "K"}.get(shown, str(shown)),
        )
