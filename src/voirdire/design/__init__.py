"""design.toml as frozen, typed models. The description of each key is its documentation."""
