"""Someone with two terminals who types the commands of a page, and compares what they print."""

import asyncio
import contextlib
import os
import re
import signal
from pathlib import Path
from typing import NamedTuple

from joinwatch.sandbox.processes import free_port
from tests.fixtures.waiting import eventually

_SERVERS_TERMINAL = "# In the server's terminal"
_REQUEST = r"csr-[a-z0-9]{5}\b"
_DURATION = r"\d+ (?:second|minute)s?"
_UID = r"[0-9a-f]{8}-[0-9a-f-]*…?"


class Block(NamedTuple):
    language: str
    text: str


def blocks_of(page):
    found = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    return [Block(*each) for each in found]


def _comparable(text):
    return " ".join(re.sub(_UID, "UID", re.sub(_DURATION, "A WHILE", text)).split())


class Terminal:
    """Each block gets a new shell, which starts with the variables and the folder of the last."""

    def __init__(self, state, folder, environment):
        self.output = ""
        self._state, self._folder, self._environment = state, folder, environment
        self._shell = None
        state.touch()

    async def start(self, commands):
        # The trap lets the shell outlive Ctrl-C, and end with its program's exit status.
        script = f"""
            set -ae -o pipefail; . "$0"
            trap 'export -p > "$0"; printf "cd %q" "$PWD" >> "$0"' EXIT; trap : INT
            {commands}"""
        self.output = ""
        self._shell = await asyncio.create_subprocess_exec(
            *("bash", "-c", script, self._state),
            cwd=self._folder,
            env=self._environment,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
            start_new_session=True,
        )
        self._reading = asyncio.create_task(self._read())

    @property
    def busy(self):
        return bool(self._shell) and not self._reading.done()

    async def exit_status(self):
        await self._reading
        assert "Traceback" not in self.output, self.output
        return await self._shell.wait()

    async def stop(self, number):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._shell.pid, number)
        return await self.exit_status()

    async def _read(self):
        while chunk := await self._shell.stdout.read(65536):
            self.output += chunk.decode(errors="replace")


class Reader:
    """Takes the page's blocks in order. `own` maps the page's example values to this reader's."""

    def __init__(self, page, home, folder, environment):
        self.blocks = blocks_of(page)
        self.home = home
        address, gate_port = f"127.0.0.1:{free_port()}", free_port()
        self.url = f"http://{address}"
        self.own = {
            "127.0.0.1:8080": address,
            "192.0.2.5": "127.0.0.1",
            "0.0.0.0": "127.0.0.1",
            ":8443": f":{gate_port}",
        }
        environment = environment | {
            "HOME": str(home),
            "JOINWATCH_LISTEN": address,
            "JOINWATCH_SERVER": self.url,
            "JOINWATCH_GRACE": "0",
        }
        self.first = Terminal(Path(home, ".first"), folder, environment)
        self.server = Terminal(Path(home, ".second"), home, environment)

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        for terminal in (self.first, self.server):
            if terminal.busy:
                await terminal.stop(signal.SIGKILL)

    def take(self, language, about=""):
        text = self.blocks[0].text
        assert self.blocks.pop(0).language == language, text
        assert about in text, f"The page's next block is not about {about}:\n{text}"
        for example, value in self.own.items():
            text = text.replace(example, value)
        return text

    def finds(self, request):
        """The next request that the page names for the first time is this one."""
        names = re.findall(_REQUEST, "".join(block.text for block in self.blocks))
        example = next(name for name in names if name not in self.own)
        self.own[example] = request["metadata"]["name"]

    async def types(self, about, status=0):
        commands = self.take("sh", about)
        assert _SERVERS_TERMINAL not in commands
        await self.run(commands, status)
        self._compare(self.first.output)
        return self.first.output

    async def watches_a_colleague(self, status):
        command, _, shown = self.take("console").removeprefix("$ ").partition("\n")
        await self.run(command, status)
        assert _comparable(shown) == _comparable(self.first.output)

    async def starts_the_server(self, about):
        commands = self.take("sh", about)
        assert commands.startswith(_SERVERS_TERMINAL)
        if self.server.busy:
            await self.stops_the_server()
        await self.server.start(commands)
        await eventually(
            lambda: "Serving " in self.server.output or not self.server.busy, timeout=120
        )
        assert self.server.busy, self.server.output
        self._compare(self.server.output)

    async def stops_the_server(self):
        assert await self.server.stop(signal.SIGINT) == 0, self.server.output

    async def run(self, commands, status=0):
        await self.first.start(commands)
        assert await self.first.exit_status() == status, f"{commands}\n{self.first.output}"

    def _compare(self, output):
        """The page may leave lines out, but each line that it shows must be printed."""
        if self.blocks and self.blocks[0].language == "text":
            printed = [_comparable(line) for line in output.splitlines()]
            for line in filter(None, map(_comparable, self.take("text").splitlines())):
                assert line in printed, f"The page shows\n{line}\nand the output is\n{output}"
