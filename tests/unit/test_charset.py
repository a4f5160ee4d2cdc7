"""Charset selection under correct, wrong and missing labels."""

import pytest

from weightcrawl import read_page

CHINESE = "这是一个很旧的网站，里面有许多关于茶叶的文章。我们欢迎各位朋友前来参观。"
PROSE = {
    "gbk": CHINESE,
    "big5": "這是一個很舊的網站，裡面有許多關於茶葉的文章。我們歡迎各位朋友前來參觀。",
    "shift_jis": "これはとても古いウェブサイトで、お茶についての記事がたくさんあります。",
    "euc-jp": "これはとても古いウェブサイトで、お茶についての記事がたくさんあります。",
    "euc-kr": "이곳은 아주 오래된 웹사이트이며 차에 관한 글이 많이 있습니다. 환영합니다.",
    "windows-1251": "Это очень старый сайт, на котором собрано много статей о чае и его истории.",
    "utf-8": CHINESE,
}


@pytest.mark.parametrize("label", ["true", "", "utf-8", "iso-8859-1", "gb2312"])
@pytest.mark.parametrize("encoding", PROSE)
def test_prose_is_decoded_under_common_wrong_labels(encoding, label):
    text = PROSE[encoding] * 3
    header = f"text/html; charset={encoding if label == 'true' else label}"
    assert read_page(f"<p>{text}".encode(encoding), "http://a.test/", header)["text"] == text
