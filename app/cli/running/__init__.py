"""The processes behind `adbandit serve`."""
