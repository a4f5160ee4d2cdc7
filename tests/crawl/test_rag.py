"""The recipe in docs/rag.md, on its real vector store and model, over three runs."""

import re

from tests.support.articles import generate_prose
from tests.support.project import ROOT, get_url_path
from tests.support.services import require_onnxruntime
from tests.support.site import MockResponse, make_links

[RECIPE] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/rag.md").read_text("utf-8"), re.DOTALL)
BREWING = "Steep the green leaves for two minutes in water that is well below the boil. " * 4
SHIPPING = "Parcels leave our warehouse by post every {}, and arrive within three days. " * 4


def make_page(title, sidebar, **sections):
    main = "".join(f'<h2 id="{name}">{name}</h2><p>{text}' for name, text in sections.items())
    return f"""<title>{title}</title><nav>{make_links("/", "/old")}</nav>
        <main><h1>{title}</h1>{main}</main><aside>{sidebar}</aside>"""


def test_recipe_keeps_vector_store_in_sync(site, tmp_path, monkeypatch):
    require_onnxruntime()
    from fastembed import TextEmbedding
    from fastembed.text.custom_text_embedding import CustomTextEmbedding

    embedded = []
    embed = TextEmbedding.embed

    def record_and_embed(model, texts):
        embedded.extend(texts := list(texts))
        return embed(model, texts)

    def run_recipe(question):
        """Run the recipe; return the embedded texts, and the stored links ranked for `question`."""
        embedded.clear()
        # Each real run is a new process, in which the model is not registered yet.
        monkeypatch.setattr(CustomTextEmbedding, "SUPPORTED_MODELS", [])
        exec(RECIPE.replace("http://127.0.0.1:8000/", site.url), namespace := {})
        [vector] = embed(TextEmbedding(namespace["MODEL"]), question)
        points = namespace["store"].query_points("site", vector).points
        namespace["store"].close()
        return list(embedded), [get_url_path(point.payload["link"]) for point in points]

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(TextEmbedding, "embed", record_and_embed)
    assert RECIPE.count("\n") < 15
    site["/"] = make_page(
        "Shop", "Sunny", brewing=BREWING, shipping=SHIPPING.replace("{}", "Monday")
    )
    site["/old"] = make_page("Old", "Sunny", history=generate_prose("history"))
    texts, links = run_recipe("How do I make tea?")
    assert (len(texts), len(links), links[0]) == (3, 3, "/#brewing")

    site["/"] = make_page(
        "Shop", "Rainy", brewing=BREWING, shipping=SHIPPING.replace("{}", "Friday")
    )
    site["/old"] = make_page("Old", "Rainy", history=generate_prose("history"))
    [text], links = run_recipe("When is my order delivered?")
    assert ("Friday" in text, len(links), links[0]) == (True, 3, "/#shipping")

    site["/old"] = MockResponse(status=404)
    assert run_recipe("How do I make tea?") == ([], ["/#brewing", "/#shipping"])
