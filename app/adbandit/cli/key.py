"""`adbandit key`."""


def key() -> None:
    """Print the admin key."""
    from adbandit.settings import admin_key, load_settings

    print(admin_key(load_settings()))
