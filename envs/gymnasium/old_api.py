"""Tells an environment that was written for the old Gym, and says what to do."""

from ...core import ComponentError

OLD_API = (
    "For the old Gym API, where `reset` takes no seed and `step` gives four values, use Shimmy: "
    "shimmy.GymV21CompatibilityV0(env=env)."
)
SIGNS = ("expected 5, got 4", "keyword argument 'seed'", "keyword argument 'options'")


def name_old_api(title: str, error: Exception) -> None:
    """Raise if `error` comes of it. A wrapper may be the first to trip, so only the error tells."""
    if any(sign in str(error) for sign in SIGNS):
        raise ComponentError(
            f"{title} does not follow Gymnasium's API ({error}). It needs reset(seed=, options=) "
            "to give (observation, info), and step to give (observation, reward, terminated, "
            f"truncated, info). {OLD_API}"
        ) from error
