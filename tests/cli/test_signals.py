import asyncio
import os
import signal

import pytest

from greensand.cli import signals


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_cancels_the_work_and_its_echo_spares_the_clean_up(number, code):
    before, steps = signal.getsignal(number), []

    async def work():
        os.kill(os.getpid(), number)
        try:
            await asyncio.sleep(60)
        finally:
            os.kill(os.getpid(), number)
            await asyncio.sleep(0.01)
            steps.append("cleaned up")

    with pytest.raises(signals.Interrupted) as stop:
        signals.run(work())
    assert (stop.value.exit_code, steps) == (code, ["cleaned up"])
    assert signal.getsignal(number) == before
