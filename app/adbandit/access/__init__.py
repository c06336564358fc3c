"""Who may administer a site."""
