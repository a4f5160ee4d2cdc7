"""`scrapy mcp`, through the SDK's own client."""

import asyncio
import sys

from mcp import Client, StdioServerParameters

from tests.support.site import make_links, make_redirect

LONG_TEXT = "".join(f"<p>Paragraph {n} tells of the history of the kettle." for n in range(600))
GUIDE = f"""<title>Guide</title><main><h1>Guide</h1><p>All about tea.
<h2 id="history">History</h2>{LONG_TEXT}
<h2 id="存放">Storage</h2><p>Keep it in an <b>airtight</b> canister.
<h3 id="cold">Cold</h3><p>Never freeze it.
<h2 id="end">End</h2><p>That is all.</main>"""


def run_mcp_session(project, check_tools):
    async def run_client():
        server = StdioServerParameters(
            command=sys.executable,
            args=["-m", "weightcrawl", "mcp"],
            cwd=project.directory,
            env=project.environment,
        )
        async with Client(server) as client:

            async def call_tool(tool, **arguments):
                """Return the structured result of `tool`, or its error message."""
                result = await client.call_tool(tool, arguments)
                return result.content[0].text if result.is_error else result.structured_content

            await check_tools(call_tool, (await client.list_tools()).tools)

    asyncio.run(run_client())


def test_search_and_read_tools_serve_stored_pages(site, project):
    site.pages |= {"/": make_links("old"), "/old": make_redirect("/guide"), "/guide": GUIDE}
    markdown = project.crawl(site, markdown="true")["/guide"]["markdown"]
    request_count = len(site.requests)
    guide_url = f"{site.url}guide"

    async def check_tools(call_tool, tools):
        assert {tool.name: tool.annotations.read_only_hint for tool in tools} == {
            "search": True,
            "read": True,
        }
        result = await call_tool("search", query="airtihgt")
        assert (result["corrected"], result["total"]) == ("airtight", 1)
        section = await call_tool("read", url=result["results"][0]["link"])
        assert section["content"].strip() == (
            "## Storage\n\nKeep it in an **airtight** canister.\n\n### Cold\n\nNever freeze it."
        )

        parts = [await call_tool("read", url=f"{site.url}old")]
        assert {"heading": "End", "link": f"{guide_url}#end"} in parts[0]["sections"]
        while offset := parts[-1]["next_offset"]:
            parts.append(await call_tool("read", url=guide_url, offset=offset))
        assert "".join(part["content"] for part in parts) == markdown
        assert max(len(part["content"]) for part in parts) <= 12_000 < len(markdown)

        assert "nothing is fetched" in await call_tool("read", url=f"{site.url}other")
        assert "nothing is fetched" in await call_tool("read", url="file:///nothing")
        assert "no section with that anchor" in await call_tool("read", url=f"{guide_url}#nowhere")
        assert "less than or equal to 20" in await call_tool("search", query="tea", limit=21)
        assert "no language code" in await call_tool("search", query="tea", language="?")

    run_mcp_session(project, check_tools)
    assert len(site.requests) == request_count


def test_read_tool_falls_back_to_plain_text(site, project):
    site["/"] = GUIDE
    project.crawl(site)

    async def check_tools(call_tool, tools):
        section = await call_tool("read", url=f"{site.url}#cold")
        assert (section["format"], section["content"]) == ("text", "Cold\nNever freeze it.\n")

    run_mcp_session(project, check_tools)
