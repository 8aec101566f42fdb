"""The hooks through which a package offers components. None of them takes an argument.

register_environments   {name: class} of classes that follow `Environment`
register_discretizers   the same for `Discretizer`
register_estimators     the same for `ReturnEstimator`
register_improvers      the same for `PolicyImprover`
register_schedules      the same for `Schedule`
register_recipes        {name: experiment}, each as the dictionary that its TOML file reads as
"""

import pluggy

from ..components import KINDS

GROUP = "montecontrol"
"""The group of entry points in which plugins are looked for."""
HOOKS = {f"register_{kind}s": kind for kind in KINDS}
hookimpl = pluggy.HookimplMarker(GROUP)
