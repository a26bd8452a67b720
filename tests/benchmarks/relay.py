"""A TCP relay in front of PostgreSQL, which delays what passes and counts round trips."""

import asyncio
from contextlib import asynccontextmanager, suppress

from regogate_agents.demo.ports import free_port


class Relay:
    def __init__(self, server):
        self._server, self.port = server, free_port()
        self.delay = 0
        """The seconds that it adds to a round trip, half in each direction."""
        self.round_trips = 0
        """How often a client has sent something after it was last answered. So a pipeline counts once."""

    def new_database(self):
        return self._server.new_database().replace(f":{self._server.port}/", f":{self.port}/")

    async def join(self, from_client, to_client):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", self._server.port)
        was_answered = True

        def asked():
            nonlocal was_answered
            self.round_trips += was_answered
            was_answered = False

        def answered():
            nonlocal was_answered
            was_answered = True

        await asyncio.gather(
            self._copy(from_client, to_server, on_arrival=asked),
            self._copy(from_server, to_client, on_leaving=answered),
        )

    async def _copy(self, reader, writer, on_arrival=lambda: None, on_leaving=lambda: None):
        loop, waiting = asyncio.get_running_loop(), asyncio.Queue()

        async def receive():
            with suppress(OSError):
                while data := await reader.read(2**20):
                    on_arrival()
                    waiting.put_nowait((loop.time() + self.delay / 2, data))
            waiting.put_nowait(None)

        async def send():
            while item := await waiting.get():
                due, data = item
                await asyncio.sleep(due - loop.time())
                if not writer.is_closing():
                    on_leaving()
                    writer.write(data)
            writer.close()

        await asyncio.gather(receive(), send())


@asynccontextmanager
async def relayed(server):
    relay = Relay(server)
    async with await asyncio.start_server(relay.join, "127.0.0.1", relay.port):
        yield relay
