"""aiohttp as the transport of the MCP SDK's HTTP client, whose own costs more CPU on every call."""

from collections.abc import AsyncIterator

import aiohttp
import httpx2
from yarl import URL

from multienv.gateway.bodies import weight
from multienv.gateway.egress.forward import describe
from multienv.gateway.large_answers import ORDINARY_ANSWER_BYTES, SHARE, SMALL_ANSWER_BYTES, CallEndedError

MAX_JSON_BYTES = 64 * 1024 * 1024
# An answer that waits for room holds twice this, and one read of the socket.
_READ_AHEAD_BYTES = 32 * 1024


class AiohttpTransport(httpx2.AsyncBaseTransport):
    """Its errors never hold a URL or a header. The session must be a `forwarding_session`."""

    def __init__(self, session: aiohttp.ClientSession) -> None:
        self._session = session

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        try:
            response = await self._session.request(
                request.method,
                URL(str(request.url), encoded=True),
                headers=request.headers.multi_items(),
                data=await request.aread() or None,
                allow_redirects=False,
                read_bufsize=_READ_AHEAD_BYTES,
            )
        except (aiohttp.ClientError, OSError) as error:
            raise httpx2.NetworkError(describe(error)) from None
        return httpx2.Response(response.status, headers=response.raw_headers, stream=_Body(response))


class _Body(httpx2.AsyncByteStream):
    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response = response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        content, share = self._response.content, SHARE.get()
        endless = self._response.content_type == "text/event-stream"  # the SDK bounds each event
        announced, weighed = self._response.content_length or 0, 0
        try:
            while chunk := await content.readany():
                size = max(announced, content.total_bytes)
                if size > MAX_JSON_BYTES and not endless:
                    raise httpx2.ReadError(f"its answer is over {MAX_JSON_BYTES >> 20} MiB")
                if share and size > SMALL_ANSWER_BYTES:
                    weighed += weight(chunk) if size > ORDINARY_ANSWER_BYTES else len(chunk)
                    await share.grow_to(max(size, weighed))
                yield chunk
        except (aiohttp.ClientError, OSError):
            raise httpx2.ReadError("it closed the connection in the middle of its answer") from None
        except CallEndedError:
            raise httpx2.ReadError("its answer came after the call's end") from None

    async def aclose(self) -> None:
        self._response.release()
