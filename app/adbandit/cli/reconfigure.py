"""`adbandit reconfigure`."""


def reconfigure() -> None:
    """Make ADBANDIT_TIMEZONE and ADBANDIT_CLICK_WINDOW, as set here, those of the site.

    Stop the site's hosts first. Counts stay under the dates that they have.
    """
    from adbandit.cli.maintenance import on_site
    from adbandit.settings import load_settings
    from adbandit.store import site

    settings = load_settings()
    changes = on_site(settings, lambda database: site.reconfigure(database, settings))
    for name, (old, new) in changes.items():
        print(f"ADBANDIT_{name.upper()}: {old} -> {new}")
    print("Start every host with these settings." if changes else "The site has these settings.")
