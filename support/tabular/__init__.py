"""The one reader of users' tables: logs, models, maps and policy tables.

`parsing` turns text into numbers, `csv_files` finds a header and splits the cells, `reader` loads
the columns of any kind of table, `columns` interprets a loaded column, and `matrices` reads the
files of models. All but `parsing` import pandas, so import them where they are used.
"""
