"""First-visit against every-visit, over many seeds."""

from montecontrol.agents import Experiment
from montecontrol.analysis import Study

base = Experiment(env="FrozenLake-v1", episodes=5000)
results = Study(base, grid={"estimator": ["first-visit", "every-visit"]}, seeds=30).run()
for row in results.table:
    print("{variant}: {iqm:.3f}, from {iqm_low:.3f} to {iqm_high:.3f}".format(**row))
