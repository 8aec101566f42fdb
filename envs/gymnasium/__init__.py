"""Any `gymnasium.Env` as an `Environment`: the adapter, its wrappers, copies and state."""
