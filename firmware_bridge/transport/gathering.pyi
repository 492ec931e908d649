class Gatherer:
    """For one reader."""

    def gather(
        self, descriptor: int, wait_s: float, patience: tuple[float, float, int], ends: bytes, /
    ) -> tuple[bytes, float]:
        """As `ReopeningPort.gather`, from a descriptor that does not block. OSError if it has gone."""

    def wake(self) -> None:
        """From any thread: make the call that is under way return, or else the next one."""
