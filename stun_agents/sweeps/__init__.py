"""Many jobs, on any executor, in a folder that keeps what is finished."""


class JobsFailed(RuntimeError):
    """Some jobs failed. All that did not need them are done and kept."""

    def __init__(self, errors: dict[str, BaseException]) -> None:
        causes = "; ".join(f"{name} ({type(error).__name__}: {error})" for name, error in errors.items())
        super().__init__(f"these jobs failed: {causes}. The finished ones are kept, so a rerun does only the rest")
        self.errors = errors
