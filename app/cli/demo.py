"""`adbandit demo`."""


def demo() -> None:
    """Watch a throwaway service learn from simulated visitors."""
    import uvloop

    from app.cli.showcase.show import run_demo

    uvloop.run(run_demo())
