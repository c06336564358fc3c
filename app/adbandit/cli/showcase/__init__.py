"""What `adbandit demo` is made of: a sample site, its banners and a live view."""
