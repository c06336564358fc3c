"""`adbandit rotate-secret`."""


def rotate_secret() -> None:
    """Sign tokens with a new random key. Links that are already out keep working."""
    import time

    from adbandit.catalog.keyring import Keyring, SigningKey
    from adbandit.cli.maintenance import on_site
    from adbandit.errors import UserError
    from adbandit.settings import load_settings
    from adbandit.store.database import Database
    from adbandit.store.replica import Replica
    from adbandit.store.site import check_format

    settings, key = load_settings(), SigningKey.derive()

    def rotated(keyring: Keyring) -> Keyring:
        if not keyring.keys:
            raise UserError(
                f"site {settings.namespace!r} has no key to replace; check ADBANDIT_NAMESPACE, "
                "and ADBANDIT_REDIS_URL or ADBANDIT_DATA_DIR"
            )
        return keyring.rotated(key, time.time())

    async def rotate(database: Database) -> None:
        check_format(int(await database.call("HGET", database.keys.site, "format") or 0))
        await Replica(database, settings.zone).edit_keyring(rotated)

    on_site(settings, rotate)
    print(f"Key {key.id} signs from now on. Earlier links still redirect and count.")
    if settings.secret:
        print(
            "ADBANDIT_SECRET no longer signs. Unset it, or give it a new value to sign with that."
        )
