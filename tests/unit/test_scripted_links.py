"""Links and redirects in scripts, event handlers and form controls."""

import pytest

from weightcrawl import Page, read_page

PAGE_URL = "http://a.test/d/"
ARTICLE = "<p>" + "An ordinary page with plenty of its own text. " * 6


def extract_links(markup):
    record = read_page(f"{ARTICLE}{markup}".encode(), PAGE_URL)
    return [link["url"].removeprefix(PAGE_URL) for link in record["links"]]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("""<p onclick="location.href='a.asp?id=1&amp;b=2'">""", ["a.asp?id=1&b=2"]),
        ("""<div onclick="window.location = 'a'; return false">""", ["a"]),
        ("""<input type=button onClick="parent.main.location='a.htm'">""", ["a.htm"]),
        ("""<b onclick="top.frames['main'].location.href='a'">""", ["a"]),
        ("""<a href=# onclick="window.open('a.htm','w','width=300')">""", ["", "a.htm"]),
        ("""<a href="JavaScript:openWin('a.asp?id=3', 400)">""", ["a.asp?id=3"]),
        ("""<a href="javascript:void(location.assign('a' + '.htm'))">""", ["a.htm"]),
        ("""<b onclick="MM_goToURL('parent','a.php');return x">""", ["a.php"]),
        ("""<b onclick="dk('news/1.html')">""", ["news/1.html"]),
        ("""<script>function f(u){ location.href = u }</script><b onclick="f('a')">""", ["a"]),
        ("<table><tr data-href='./a'><td>x</table>", ["a"]),
        ("""<script>document.write('<a href="a">A</a>');document.writeln("<a href=\\"b\\">")"""
         "</script>", ["a", "b"]),
        ("""<script>document.write('<a href="' + 'a' + '">' + f() + '<\\/a>')</script>""", ["a"]),
        ("<select onchange='location=this.options[this.selectedIndex].value'>"
         "<option value=''>Go<option value=0>To<option value=a/>A</select>", ["a/"]),
        ("""<select onchange="location.href='p_'+this.value+'.htm'"><option value=2></select>""",
         ["p_2.htm"]),
        ("""<select onchange="MM_jumpMenu('parent',this,0)"><option value=a.htm></select>""",
         ["a.htm"]),
        ("<form action=a><input type=hidden name=p value=2><button>On</button></form>", ["a?p=2"]),
    ],
)  # fmt: skip
def test_literal_urls_in_controls_are_links(markup, expected):
    assert extract_links(markup) == expected


@pytest.mark.parametrize(
    "markup",
    [
        """<script>var api = "/api/a.php", page = 'b.html'; fetch("/c.html")</script>""",
        """<script>// location.href = "a"\n/* location = 'b' */</script>""",
        """<script>if (location.href == "a") x.location = "b"; var location = "c"</script>""",
        """<script>location.href = "a?id=" + id; xhr.open("GET", "b.html")</script>""",
        """<script>var u = "a"; u += id; location.href = u</script>""",
        """<script type="text/template">location.href = "a"</script>""",
        """<script>document.write('<a href="a?id=' + id + '">')</script>""",
        """<b onclick="if (confirm('Sure?')) location.href='del.asp?id=1'">""",
        """<b onclick="ga('send', 'pageview', '/a.html' + x); _gaq.push(['_track', '/b.html'])">""",
        """<b onclick="$.post('/like.php'); zan('like.php?id=1'); this.src='a.jpg'">""",
        """<b onclick="showTab('news'); AddFavorite('http://a.test/index.html')">""",
        "<select name=size onchange='update()'><option value=1.5><option value=S/M></select>",
        "<form method=post action=a><button>Delete</button></form>",
        "<form action=a><input name=q><button>Search</button></form>",
        "<img data-href=/a.html>",
    ],
)
def test_strings_without_navigation_are_not_links(markup):
    assert extract_links(markup) == []


def test_control_label_is_anchor_text():
    body = b"""<input type=button value="Prices" onclick="location='p'">"""
    assert read_page(body, PAGE_URL)["links"] == [{"url": f"{PAGE_URL}p", "text": "Prices"}]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<script>location.href='/cn/'</script>", "/cn/"),
        ("<script><!--\nwindow.location.replace('\\/cn\\/')\n//--></script>", "/cn/"),
        ("""<script>setTimeout("self.location=\\"/cn/\\"", 3000)</script>Wait""", "/cn/"),
        ("<script>var to = '/cn/'; setTimeout(function () { location = to }, 9)</script>", "/cn/"),
        ("<script>function go() { location = '/cn/' }</script><body onload='go()'>", "/cn/"),
        ("""<body onload="top.location.href='/cn/'">""", "/cn/"),
        ("<script>if (phone) location = '/m/'; else location = '/cn/'</script>", "/cn/"),
        ("<meta http-equiv=refresh content='0;url=/cn/'>", "/cn/"),
        ("<script>if (!token) location = '/login'</script><div id=app></div>", None),
        ("<script>function back() { location = '/' }</script><b onclick='back()'>Back", None),
        ("<script>b.onclick = () => { location = '/cn/' }</script>", None),
        ("<script>forms.create({ done: function () { location = '/thanks' } })</script>", None),
        ("<script>if (a) b(); else { window.location.href = '/cn/' }</script>", "/cn/"),
        ("<script>var a = 1, location = 'head'</script>", None),
        ("<script>window.open('/advert.htm')</script>", None),
        (f"<script>location = '/cn/'</script>{ARTICLE}", None),
    ],
)
def test_stub_with_unconditional_navigation_is_redirect(markup, expected):
    page = Page(PAGE_URL, markup.encode(), "text/html")
    assert page.html.redirect == (expected and f"http://a.test{expected}")
    assert not (expected and page.is_shell)
