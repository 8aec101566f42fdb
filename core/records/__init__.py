"""The records that pass between users, the agent and components."""

from .batches import Batch as Batch
from .batches import Examples as Examples
from .batches import StoredEpisode as StoredEpisode
from .episodes import Choice as Choice
from .episodes import Element as Element
from .episodes import Episode as Episode
from .episodes import Estimates as Estimates
from .episodes import Trajectory as Trajectory
from .task import Task as Task
from .task_kinds import TaskKind as TaskKind
