"""What `adbandit demo` is made of: a throwaway service, sample campaigns and a live view."""
