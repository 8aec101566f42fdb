"""The table of action values, with the columns that components add to it."""

from .table import BAD_WEIGHT as BAD_WEIGHT
from .table import MAX_PAIRS as MAX_PAIRS
from .table import MAX_VARIANCE as MAX_VARIANCE
from .table import MIN_VARIANCE as MIN_VARIANCE
from .table import Table as Table
from .table import check_table_size as check_table_size
from .table import weighted_sum as weighted_sum
