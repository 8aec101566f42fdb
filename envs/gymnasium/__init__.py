"""Any `gymnasium.Env` as an `Environment`: the adapter, masks, copies and state."""
