"""Model routes from `config.toml`, and the translation that lets any CLI use any of them."""
