"""The processes behind `adbandit serve`: workers, their HTTP and the private Redis."""
