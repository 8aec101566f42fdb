"""The one reader of users' tables: logs, models, maps and policy tables.

`parsing` turns text into numbers, `reader` finds a table's header and loads its columns with
pandas, `columns` interprets a loaded column, and `matrices` reads the files of models. All but
`parsing` import pandas, so import them where they are used.
"""
